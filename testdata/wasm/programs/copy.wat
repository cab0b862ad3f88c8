;; Copies its input to its output, five bytes at a time, and exits with the number of bytes.
(module
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))
  (memory (export "memory") 1)
  ;; An empty buffer, a buffer to read into, and the same to write from.
  (data (i32.const 0) "\00\00\00\00\00\00\00\00" "\40\00\00\00\05\00\00\00" "\40\00\00\00")
  (global $total (mut i32) (i32.const 0))
  (func (export "_start")
    (loop $again
      (drop (call $fd_read (i32.const 0) (i32.const 0) (i32.const 2) (i32.const 20)))
      (drop (call $fd_write (i32.const 1) (i32.const 16) (i32.const 1) (i32.const 24)))
      (global.set $total (i32.add (global.get $total) (i32.load (i32.const 24))))
      (br_if $again (i32.load (i32.const 20))))
    (call $proc_exit (global.get $total))))
