; What kir/library/host needs of a backend.

; A library has no arguments.
@kir.argc = internal global i32 0
@kir.argv = internal global ptr null

declare i64 @syscall(i64, ...) nounwind

define internal void @kir.keep_arguments(i32 %count, ptr %words) {
  store i32 %count, ptr @kir.argc
  store ptr %words, ptr @kir.argv
  ret void
}

define internal i64 @system.argument(i64 %index, i64 %at) {
  %number = add i64 %index, 1
  %argc = load i32, ptr @kir.argc
  %count = zext i32 %argc to i64
  %exists = icmp ult i64 %number, %count
  br i1 %exists, label %found, label %missing
found:
  %words = load ptr, ptr @kir.argv
  %entry = getelementptr ptr, ptr %words, i64 %number
  %word = load ptr, ptr %entry
  %place = getelementptr i8, ptr %word, i64 %at
  %byte = load i8, ptr %place
  %value = zext i8 %byte to i64
  ret i64 %value
missing:
  ret i64 -1
}

define internal void @system.flush() {
  call void @kir.flush()
  ret void
}

; `@kir.trap` adds the start and the end of the lines itself.
define internal void @system.trap(ptr %lines, i64 %length) cold noreturn {
  %last = add i64 %length, -1
  %end = getelementptr i8, ptr %lines, i64 %last
  store i8 0, ptr %end
  %reason = getelementptr i8, ptr %lines, i64 6
  call void @kir.trap(ptr %reason)
  unreachable
}

define internal i64 @system.address(ptr %place) {
  %address = ptrtoint ptr %place to i64
  ret i64 %address
}

define internal i64 @system.call(i64 %number, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e) {
  %result = call i64 (i64, ...) @syscall(i64 %number, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e)
  %place = call ptr @__errno_location()
  %errno = load i32, ptr %place
  %error = zext i32 %errno to i64
  %negated = sub i64 0, %error
  %has_failed = icmp eq i64 %result, -1
  %either = select i1 %has_failed, i64 %negated, i64 %result
  ret i64 %either
}
