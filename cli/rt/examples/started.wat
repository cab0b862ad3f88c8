;; A library with a start function, and with an export that must not replace the C library's. See started.c.
(module
  (global $answer (mut i32) (i32.const 0))
  (func $start (global.set $answer (i32.const 42)))
  (start $start)
  (func (export "answer") (result i32) (global.get $answer))
  (func (export "free") (param i32) unreachable))
