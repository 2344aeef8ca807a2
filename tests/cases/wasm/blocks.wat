;; Values that blocks and branches carry, and locals that change while the stack still holds them.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)

  (func $print (param $n i32) (local $at i32)
    (i32.store8 (local.tee $at (i32.const 31)) (i32.const 10))
    (loop $digit
      (local.set $at (i32.sub (local.get $at) (i32.const 1)))
      (i32.store8 (local.get $at) (i32.add (i32.const 48) (i32.rem_u (local.get $n) (i32.const 10))))
      (br_if $digit (local.tee $n (i32.div_u (local.get $n) (i32.const 10)))))
    (i32.store (i32.const 0) (local.get $at))
    (i32.store (i32.const 4) (i32.sub (i32.const 32) (local.get $at)))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))

  (func $old_value (param $x i32) (result i32)
    (local.get $x)
    (local.set $x (i32.add (local.get $x) (i32.const 100)))
    (i32.mul (local.get $x)))

  (func $changed_on_one_path (param $x i32) (param $changes i32) (result i32)
    (local.get $x)
    (if (local.get $changes) (then (local.set $x (i32.const 50))))
    (i32.add (local.get $x)))

  (func $swap (param i32 i32) (result i32 i32) (local.get 1) (local.get 0))

  (func $swaps_in_a_loop (param $rounds i32) (result i32)
    (i32.const 7) (i32.const 2)
    (loop $again (param i32 i32) (result i32 i32)
      (call $swap)
      (br_if $again (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (i32.shl))

  (func $by_table (param $key i32) (result i32)
    (block $outer (result i32)
      (block $inner (result i32)
        (br_table $inner $outer 2 $inner (i32.const 5) (local.get $key))
        (block (unreachable))
        (i32.const 0))
      (i32.add (i32.const 10)))
    (i32.add (i32.const 100)))

  (func $no_else (param $doubles i32) (result i32)
    (i32.const 21)
    (if (param i32) (result i32) (local.get $doubles) (then (i32.mul (i32.const 2)))))

  (func $is_even (param $n i32) (result i32)
    (if (i32.eqz (local.get $n)) (then (return (i32.const 1))))
    (return_call $is_odd (i32.sub (local.get $n) (i32.const 1))))
  (func $is_odd (param $n i32) (result i32)
    (if (i32.eqz (local.get $n)) (then (return (i32.const 0))))
    (return_call_indirect (param i32) (result i32) (i32.sub (local.get $n) (i32.const 1)) (i32.const 0)))
  (table funcref (elem $is_even))

  ;; Whether arithmetic has set the quiet bit of a signalling NaN.
  (func $is_quiet (param $x f32) (result i32)
    (i32.shr_u (i32.and (i32.reinterpret_f32 (f32.mul (local.get $x) (f32.const 1))) (i32.const 0x400000)) (i32.const 22)))

  (func $runaway (call $runaway))

  (func (export "_start")
    (call $print (call $old_value (i32.const 3)))
    (call $print (call $changed_on_one_path (i32.const 4) (i32.const 0)))
    (call $print (call $changed_on_one_path (i32.const 4) (i32.const 1)))
    (call $print (call $swaps_in_a_loop (i32.const 3)))
    (call $print (call $swaps_in_a_loop (i32.const 4)))
    (call $print (call $by_table (i32.const 0)))
    (call $print (call $by_table (i32.const 1)))
    (call $print (call $by_table (i32.const 2)))
    (call $print (call $by_table (i32.const -1)))
    (call $print (call $no_else (i32.const 0)))
    (call $print (call $no_else (i32.const 1)))
    (call $print (call $is_even (i32.const 2000001)))
    (call $print (call $is_quiet (f32.const nan:0x200000)))
    (call $runaway)))
