; The prelude of the LLVM target, for Linux, is this file, then those that runtime/src/preludes.rs
; lists. The streams are twins of files in ../c, which give the reasons. Whatever is not used is deleted, in
; one pass from the end, so uses follow definitions. What runs seldom is `optnone`, which compiles faster.

@stdout = external global ptr
@kir.cannot_read = private constant [29 x i8] c"error: cannot read the input\00"
@kir.cannot_write = private constant [31 x i8] c"error: cannot write the output\00"
@kir.trap_format = private constant [10 x i8] c"trap: %s\0A\00"

%pollfd = type { i32, i16, i16 }

declare i1 @llvm.expect.i1(i1, i1)
declare ptr @__errno_location() nounwind
declare void @exit(i32) noreturn nounwind
declare void @perror(ptr) nounwind
declare i32 @fflush(ptr) nounwind
declare i32 @dprintf(i32, ptr, ...) nounwind
declare i32 @poll(ptr, i64, i32) nounwind

define internal i1 @kir.errno_is(i32 %one, i32 %other) {
  %place = call ptr @__errno_location()
  %errno = load i32, ptr %place
  %is_one = icmp eq i32 %errno, %one
  %is_other = icmp eq i32 %errno, %other
  %is_either = or i1 %is_one, %is_other
  ret i1 %is_either
}

define internal void @kir.wait_for(i32 %descriptor) cold noinline optnone {
  %wanted = alloca %pollfd
  %is_input = icmp eq i32 %descriptor, 0
  %events = select i1 %is_input, i16 1, i16 4 ; POLLIN, POLLOUT
  %unasked = insertvalue %pollfd zeroinitializer, i32 %descriptor, 0
  %asked = insertvalue %pollfd %unasked, i16 %events, 1
  store %pollfd %asked, ptr %wanted
  call i32 @poll(ptr %wanted, i64 1, i32 -1)
  ret void
}

define internal i1 @kir.can_retry(i32 %descriptor) cold noinline optnone {
  %is_passing = call i1 @kir.errno_is(i32 11, i32 4) ; EAGAIN, EINTR
  br i1 %is_passing, label %wait, label %done
wait:
  call void @kir.wait_for(i32 %descriptor)
  br label %done
done:
  ret i1 %is_passing
}
