;; What a double alone would lose: a NaN's sign and payload, and the rounding of a wide integer to an f32.

(module
  (memory 1)
  (global $g (mut f32) (f32.const 0))
  (func $pass (param f32) (result f32) (local.get 0))
  (func (export "journey") (param f32 i32) (result f32) (local $x f32)
    (if (local.get 1) (then (local.set $x (local.get 0))) (else (local.set $x (f32.add (local.get 0) (f32.const 1)))))
    (global.set $g (call $pass (local.get $x)))
    (f32.store (i32.const 0) (select (global.get $g) (f32.const 0) (i32.const 1)))
    (block (result f32) (br_if 0 (f32.load (i32.const 0)) (local.get 1))))
  (func (export "flip") (param $x f64) (param $n i32) (result f64)
    (loop $again
      (local.set $x (f64.neg (local.get $x)))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x))
  (func (export "signs") (param f32) (result f32 f32 f32 f32)
    (f32.neg (f32.abs (local.get 0)))
    (f32.abs (f32.neg (local.get 0)))
    (f32.copysign (f32.const 1) (local.get 0))
    (f32.add (f32.neg (f32.abs (local.get 0))) (f32.const 1)))
  (func (export "signed") (param i64) (result f32) (f32.convert_i64_s (local.get 0)))
  (func (export "unsigned") (param i64) (result f32 f64)
    (f32.convert_i64_u (local.get 0)) (f64.convert_i64_u (local.get 0))))

(assert_return (invoke "journey" (f32.const -nan:0x12345) (i32.const 1)) (f32.const -nan:0x12345))
(assert_return (invoke "journey" (f32.const -nan:0x12345) (i32.const 0)) (f32.const nan:arithmetic))
(assert_return (invoke "journey" (f32.const 2) (i32.const 0)) (f32.const 3))
(assert_return (invoke "flip" (f64.const nan:0x1) (i32.const 3)) (f64.const -nan:0x1))
(assert_return (invoke "signs" (f32.const -nan:0x7))
  (f32.const -nan:0x7) (f32.const nan:0x7) (f32.const -1) (f32.const nan:arithmetic))
(assert_return (invoke "signs" (f32.const 3)) (f32.const -3) (f32.const 3) (f32.const 1) (f32.const -2))

;; Each is one more than a tie, and a double would round it to the tie.
(assert_return (invoke "signed" (i64.const 0x1000001000000001)) (f32.const 0x1.000002p60))
(assert_return (invoke "signed" (i64.const -0x1000001000000001)) (f32.const -0x1.000002p60))
(assert_return (invoke "unsigned" (i64.const 0x8000008000000001)) (f32.const 0x1.000002p63) (f64.const 0x1.000001p63))
(assert_return (invoke "unsigned" (i64.const 0x8000000000000401)) (f32.const 0x1p63) (f64.const 0x1.0000000000001p63))
