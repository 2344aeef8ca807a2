(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
FIELDS
  (global $fuel (mut i32) (i32.const 40))
  (global $digest (mut i64) (i64.const 0))
  (data (i32.const 0) "BYTES")
  (func $is_spent (result i32)
    (global.set $fuel (i32.sub (global.get $fuel) (i32.const 1)))
    (i32.lt_s (global.get $fuel) (i32.const 0))
  )
  (func $is_rare (result i32)
    (i32.eq (i32.and (global.get $fuel) (i32.const 7)) (i32.const 3))
  )
  (func $mix (param $value i64)
    (global.set $digest (i64.xor (local.get $value) (i64.mul (global.get $digest) (i64.const 0x100000001b3))))
  )
  (func $show (local $at i32)
GLOBALS
    (call $mix (i64.extend_i32_u (memory.size)))
    (loop $next
      (call $mix (i64.load (local.get $at)))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 128))))
    ;; One buffer, of the eight bytes after it.
    (i64.store (i32.const 1000) (i64.const 0x8000003f0))
    (i64.store (i32.const 1008) (global.get $digest))
    (drop (call $write (i32.const 1) (i32.const 1000) (i32.const 1) (i32.const 1000)))
    (global.set $fuel (i32.const 40))
  )
  (func (export "_start")
CALLS
  )
)
