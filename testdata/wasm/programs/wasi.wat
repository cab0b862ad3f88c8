;; Prints its arguments, and checks the rest of WASI. A check that fails traps, and the backtrace gives its line.
(module
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_get" (func $args_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ_sizes_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_res_get" (func $clock_res_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $clock_time_get (param i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_close" (func $fd_close (param i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_seek" (func $fd_seek (param i32 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_fdstat_get" (func $fd_fdstat_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_filestat_get" (func $fd_filestat_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_prestat_get" (func $fd_prestat_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_unlink_file" (func $path_unlink_file (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "sock_shutdown" (func $sock_shutdown (param i32 i32) (result i32)))
  (memory (export "memory") 1)

  (func $expect (param i32 i32)
    (if (i32.ne (local.get 0) (local.get 1)) (then unreachable)))

  (func $succeed (param i32)
    (call $expect (local.get 0) (i32.const 0)))

  (func $print (param $descriptor i32) (param $start i32) (param $end i32) (result i32)
    (i32.store (i32.const 8) (local.get $start))
    (i32.store (i32.const 12) (i32.sub (local.get $end) (local.get $start)))
    (call $fd_write (local.get $descriptor) (i32.const 8) (i32.const 1) (i32.const 16)))

  ;; Each argument is a line. The odd ones go to standard error.
  (func $arguments (local $i i32) (local $end i32)
    (call $succeed (call $args_sizes_get (i32.const 0) (i32.const 4)))
    (call $succeed (call $args_get (i32.const 1024) (i32.const 2048)))
    (i32.store offset=1024 (i32.mul (i32.load (i32.const 0)) (i32.const 4)) (i32.add (i32.const 2048) (i32.load (i32.const 4))))
    (loop $next
      (local.set $end (i32.load offset=1028 (i32.mul (local.get $i) (i32.const 4))))
      (i32.store8 (i32.sub (local.get $end) (i32.const 1)) (i32.const 10))
      (call $succeed
        (call $print
          (i32.add (i32.const 1) (i32.and (local.get $i) (i32.const 1)))
          (i32.load offset=1024 (i32.mul (local.get $i) (i32.const 4)))
          (local.get $end)))
      (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.load (i32.const 0)))))
    (call $succeed (call $environ_sizes_get (i32.const 0) (i32.const 4)))
    (call $expect (i64.eqz (i64.load (i32.const 0))) (i32.const 1)))

  (func $now (param $clock i32) (result i64)
    (call $succeed (call $clock_time_get (local.get $clock) (i64.const 0) (i32.const 0)))
    (i64.load (i32.const 0)))

  ;; Of two timers, an hour and 30 ms, the second is waited for.
  (func $clocks (local $start i64)
    (call $expect (call $clock_res_get (i32.const 4) (i32.const 0)) (i32.const 28))
    (call $expect (i64.ge_u (call $now (i32.const 0)) (i64.const 946_684_800_000_000_000)) (i32.const 1))
    (local.set $start (call $now (i32.const 1)))
    (i64.store (i32.const 280) (i64.const 3_600_000_000_000))
    (i64.store (i32.const 304) (i64.const 77))
    (i32.store (i32.const 320) (i32.const 1))
    (i64.store (i32.const 328) (i64.add (local.get $start) (i64.const 30_000_000)))
    (i32.store (i32.const 344) (i32.const 1))
    (call $succeed (call $poll_oneoff (i32.const 256) (i32.const 512) (i32.const 2) (i32.const 16)))
    (call $expect (i32.load (i32.const 16)) (i32.const 1))
    (call $expect (i32.load (i32.const 512)) (i32.const 77))
    (call $expect (i64.ge_u (i64.sub (call $now (i32.const 1)) (local.get $start)) (i64.const 30_000_000)) (i32.const 1)))

  (func $random
    (call $succeed (call $random_get (i32.const 600) (i32.const 16)))
    (call $expect (i64.eq (i64.load (i32.const 600)) (i64.load (i32.const 608))) (i32.const 0))
    (call $expect (i32.load (i32.const 616)) (i32.const 0)))

  (func $descriptors
    (call $succeed (call $fd_filestat_get (i32.const 0) (i32.const 64)))
    (call $succeed (call $fd_fdstat_get (i32.const 1) (i32.const 64)))
    (call $expect (i32.load8_u (i32.const 64)) (i32.const 0))
    (call $expect (call $fd_prestat_get (i32.const 3) (i32.const 0)) (i32.const 8))
    (call $expect (call $path_unlink_file (i32.const 3) (i32.const 0) (i32.const 1)) (i32.const 8))
    (call $expect (call $sock_shutdown (i32.const 1) (i32.const 0)) (i32.const 57))
    (call $expect (call $fd_seek (i32.const 1) (i64.const 0) (i32.const 0) (i32.const 0)) (i32.const 70))
    (call $expect (call $print (i32.const 0) (i32.const 0) (i32.const 1)) (i32.const 8))
    (call $expect (call $print (i32.const 65) (i32.const 0) (i32.const 1)) (i32.const 8))
    (call $succeed (call $fd_close (i32.const 1)))
    (call $expect (call $print (i32.const 1) (i32.const 0) (i32.const 1)) (i32.const 8)))

  (func (export "_start")
    (call $arguments)
    (call $clocks)
    (call $random)
    (call $descriptors)))
