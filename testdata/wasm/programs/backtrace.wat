;; A backtrace has the functions' own names and lines, and nothing of the table that a call goes through.
(module
  (table funcref (elem $divide))
  (func $divide (param i32) (result i32)
    i32.const 0x80000000
    local.get 0
    i32.div_s)
  (func $main (result i32)
    (call_indirect (param i32) (result i32)
      (i32.const -1)
      (i32.const 0)))
  (func (export "_start")
    (drop
      (call $main))))
