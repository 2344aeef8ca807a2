; What the code of a library with instances gets from ../c/instance.c, in place of endings.ll. The library's own
; prefix takes the place of `OWN.`.

@OWN.call = external hidden thread_local(initialexec) global { ptr, ptr }
@kir.stack_overflow = private constant [15 x i8] c"stack overflow\00"

declare hidden void @OWN.exit(i64) noreturn nounwind
declare hidden void @OWN.trap(ptr) cold noreturn nounwind
declare hidden i64 @OWN.grow(i64, i64) nounwind
declare ptr @llvm.frameaddress.p0(i32)
declare ptr @llvm.threadlocal.address.p0(ptr)

define internal void @kir.exit(i64 %status) noreturn {
  call void @OWN.exit(i64 %status)
  unreachable
}

define internal void @kir.trap(ptr %reason) cold noinline noreturn {
  call void @OWN.trap(ptr %reason)
  unreachable
}

define internal ptr @kir.block() {
  %call = call ptr @llvm.threadlocal.address.p0(ptr @OWN.call)
  %block = load ptr, ptr %call
  ret ptr %block
}

define internal void @kir.check_stack() {
  %call = call ptr @llvm.threadlocal.address.p0(ptr @OWN.call)
  %place = getelementptr ptr, ptr %call, i64 1
  %limit = load ptr, ptr %place
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  %is_past = icmp ult ptr %frame, %limit
  br i1 %is_past, label %overflow, label %done
overflow:
  call void @kir.trap(ptr @kir.stack_overflow)
  unreachable
done:
  ret void
}
