; The streams of a library.

@stdin = external global ptr

declare i32 @putchar(i32) nounwind
declare i32 @getchar() nounwind
declare i32 @feof(ptr) nounwind
declare void @clearerr(ptr) nounwind

define internal void @kir.output_failed() cold noinline noreturn {
  %is_closed = call i1 @kir.errno_is(i32 32, i32 104) ; EPIPE, ECONNRESET
  br i1 %is_closed, label %closed, label %failed
closed:
  call void @exit(i32 0)
  unreachable
failed:
  call void @perror(ptr @kir.cannot_write)
  call void @exit(i32 1)
  unreachable
}

define internal void @kir.flush() noinline {
  %stream = load ptr, ptr @stdout
  %result = call i32 @fflush(ptr %stream)
  %is_eof = icmp slt i32 %result, 0
  br i1 %is_eof, label %failed, label %done
failed:
  call void @kir.output_failed()
  unreachable
done:
  ret void
}

define internal void @kir.putc(i64 %value) {
  %low = trunc i64 %value to i32
  %byte = and i32 %low, 255
  %result = call i32 @putchar(i32 %byte)
  %is_eof = icmp slt i32 %result, 0
  br i1 %is_eof, label %failed, label %done
failed:
  call void @kir.output_failed()
  unreachable
done:
  ret void
}

; C does not tell what `stdin` holds.
define internal i64 @system.holds_input() {
  ret i64 1
}

define internal i64 @kir.getc() {
start:
  br label %read
read:
  %byte = call i32 @getchar()
  %is_byte = icmp sge i32 %byte, 0
  br i1 %is_byte, label %done, label %none
none:
  %stream = load ptr, ptr @stdin
  %ended = call i32 @feof(ptr %stream)
  %has_ended = icmp ne i32 %ended, 0
  br i1 %has_ended, label %done, label %error
error:
  %can_retry = call i1 @kir.can_retry(i32 0)
  br i1 %can_retry, label %retry, label %failed
retry:
  call void @clearerr(ptr %stream)
  br label %read
failed:
  call void @perror(ptr @kir.cannot_read)
  call void @exit(i32 1)
  unreachable
done:
  %value = sext i32 %byte to i64
  ret i64 %value
}
