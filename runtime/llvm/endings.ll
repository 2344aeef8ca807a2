; How a library ends where nothing catches that.

define internal void @kir.exit(i64 %status) noreturn {
  call void @kir.flush()
  %low = trunc i64 %status to i32
  call void @exit(i32 %low)
  unreachable
}

define internal void @kir.trap(ptr %reason) cold noinline noreturn {
  call void @kir.flush()
  call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @kir.trap_format, ptr %reason)
  call void @exit(i32 70)
  unreachable
}
