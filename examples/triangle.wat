;; Draws Sierpinski's triangle: a star wherever the row and the column share no bit.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)

  ;; Writes the row to the bytes from 16 on, and gives its length.
  (func $row (param $y i32) (result i32) (local $x i32)
    (loop $next
      (i32.store8 offset=16 (local.get $x)
        (select (i32.const 32) (i32.const 42) (i32.and (local.get $x) (local.get $y))))
      (local.set $x (i32.add (local.get $x) (i32.const 1)))
      (br_if $next (i32.lt_u (i32.add (local.get $x) (local.get $y)) (i32.const 16))))
    (i32.store8 offset=16 (local.get $x) (i32.const 10))
    (i32.add (local.get $x) (i32.const 1)))

  (func (export "_start") (local $y i32)
    (loop $next
      ;; WASI takes the address and the length from memory.
      (i32.store (i32.const 0) (i32.const 16))
      (i32.store (i32.const 4) (call $row (local.get $y)))
      (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
      (local.set $y (i32.add (local.get $y) (i32.const 1)))
      (br_if $next (i32.lt_u (local.get $y) (i32.const 16))))))
