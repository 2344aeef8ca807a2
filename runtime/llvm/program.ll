; The streams, endings and stack of a program.

%sigset_t = type [16 x i64]
%stack_t = type { ptr, i32, i64 }
%sigaction = type { ptr, %sigset_t, i32, ptr }
%siginfo_t = type { i32, i32, i32, ptr }

@kir.output = internal global [8192 x i8] zeroinitializer
@kir.written = internal global i64 0
@kir.printed = internal global i64 0
@kir.activity = internal global i32 0 ; 0 computing, 1 writing, 2 in a foreign call
@kir.signal = internal global i32 0
@kir.line_end = internal global i64 -1
@kir.action = internal global %sigaction zeroinitializer
@kir.input = internal global [8192 x i8] zeroinitializer
@kir.input_next = internal global i64 0
@kir.input_end = internal global i64 0
@kir.input_ended = internal global i1 false
@kir.stack_top = internal global i64 0
@kir.stack_extent = internal global i64 0
@kir.former_fault_action = internal global %sigaction zeroinitializer
@kir.signal_stack = internal global [65536 x i8] zeroinitializer, align 16
@kir.signal_mask = internal global %sigset_t zeroinitializer
@kir.stack_overflow = private constant [15 x i8] c"stack overflow\00"

declare void @_Exit(i32) noreturn nounwind
declare i32 @ferror(ptr) nounwind
declare i64 @__fpending(ptr) nounwind
declare i32 @putchar_unlocked(i32) nounwind
declare i64 @write(i32, ptr, i64) nounwind
declare i32 @isatty(i32) nounwind
declare i32 @raise(i32) nounwind
declare i32 @alarm(i32) nounwind
declare i32 @sigfillset(ptr) nounwind
declare i32 @pthread_sigmask(i32, ptr, ptr) nounwind
declare i64 @read(i32, ptr, i64) nounwind
declare ptr @signal(i32, ptr) nounwind
declare i32 @sigaltstack(ptr, ptr) nounwind
declare i32 @sigaction(i32, ptr, ptr) nounwind
declare i32 @pthread_attr_init(ptr) nounwind
declare i32 @pthread_attr_setguardsize(ptr, i64) nounwind
declare i32 @pthread_attr_setstacksize(ptr, i64) nounwind
declare i32 @pthread_create(ptr, ptr, ptr, ptr) nounwind
declare i32 @pthread_join(i64, ptr) nounwind

define internal void @kir.die_if_signalled() noinline optnone {
  %number = load volatile i32, ptr @kir.signal
  %is_signalled = icmp ne i32 %number, 0
  br i1 %is_signalled, label %die, label %done
die:
  call ptr @signal(i32 %number, ptr null) ; SIG_DFL
  call i32 @raise(i32 %number)
  %status = add i32 %number, 128
  call void @_Exit(i32 %status)
  unreachable
done:
  ret void
}

define internal void @kir.abort(i32 %status) cold noreturn noinline optnone {
  call i32 @fflush(ptr null)
  call void @_Exit(i32 %status)
  unreachable
}

define internal void @kir.output_failed() cold noreturn noinline optnone {
  call void @kir.die_if_signalled()
  %is_closed = call i1 @kir.errno_is(i32 32, i32 104) ; EPIPE, ECONNRESET
  br i1 %is_closed, label %closed, label %failed
closed:
  call void @kir.abort(i32 0)
  unreachable
failed:
  call void @perror(ptr @kir.cannot_write)
  call void @kir.abort(i32 1)
  unreachable
}

define internal void @kir.mark_empty() {
  store volatile i64 0, ptr @kir.printed
  store volatile i64 0, ptr @kir.written
  store volatile i32 0, ptr @kir.activity
  ret void
}

define internal void @kir.flush() noinline optnone {
  store volatile i32 1, ptr @kir.activity
  %stream = load ptr, ptr @stdout
  %held = call i64 @__fpending(ptr %stream)
  %holds_some = icmp ne i64 %held, 0
  br i1 %holds_some, label %wait, label %older
wait:
  call void @kir.wait_for(i32 1)
  br label %older
older:
  %flushed = call i32 @fflush(ptr %stream)
  %earlier = call i32 @ferror(ptr %stream)
  %errors = or i32 %flushed, %earlier
  %has_failed = icmp ne i32 %errors, 0
  br i1 %has_failed, label %failed, label %test
test:
  %written = load volatile i64, ptr @kir.written
  %printed = load volatile i64, ptr @kir.printed
  %left = sub i64 %printed, %written
  %is_done = icmp eq i64 %left, 0
  br i1 %is_done, label %done, label %write
write:
  %rest = getelementptr i8, ptr @kir.output, i64 %written
  %count = call i64 @write(i32 1, ptr %rest, i64 %left)
  %is_error = icmp slt i64 %count, 0
  br i1 %is_error, label %error, label %advance
advance:
  %further = add i64 %written, %count
  store volatile i64 %further, ptr @kir.written
  br label %test
error:
  %can_retry = call i1 @kir.can_retry(i32 1)
  br i1 %can_retry, label %test, label %failed
failed:
  call void @kir.output_failed()
  unreachable
done:
  call void @kir.mark_empty()
  call void @kir.die_if_signalled()
  ret void
}

define internal void @kir.flush_if(i1 %is_due) inlinehint {
  %is_rare = call i1 @llvm.expect.i1(i1 %is_due, i1 false)
  br i1 %is_rare, label %flush, label %done
flush:
  call void @kir.flush()
  br label %done
done:
  ret void
}

define internal void @kir.putc(i64 %value) {
  %index = load volatile i64, ptr @kir.printed
  %place = getelementptr i8, ptr @kir.output, i64 %index
  %byte = trunc i64 %value to i8
  store volatile i8 %byte, ptr %place
  %printed = add i64 %index, 1
  store volatile i64 %printed, ptr @kir.printed
  %is_full = icmp eq i64 %printed, 8192
  %line_end = load i64, ptr @kir.line_end
  %low = and i64 %value, 255
  %ends_line = icmp eq i64 %low, %line_end
  %is_due = or i1 %is_full, %ends_line
  call void @kir.flush_if(i1 %is_due)
  ret void
}

define internal void @kir.end_foreign_call() {
  store volatile i32 0, ptr @kir.activity
  %number = load volatile i32, ptr @kir.signal
  %is_signalled = icmp ne i32 %number, 0
  call void @kir.flush_if(i1 %is_signalled)
  ret void
}

define internal void @kir.hand_over() noinline {
  %stream = load ptr, ptr @stdout
  %held = call i64 @__fpending(ptr %stream)
  %ours = load volatile i64, ptr @kir.printed
  %both = add i64 %held, %ours
  %is_much = icmp ugt i64 %both, 2048
  call void @kir.flush_if(i1 %is_much)
  store volatile i32 1, ptr @kir.activity
  br label %test
test:
  %written = load volatile i64, ptr @kir.written
  %printed = load volatile i64, ptr @kir.printed
  %is_done = icmp eq i64 %written, %printed
  br i1 %is_done, label %done, label %put
put:
  %place = getelementptr i8, ptr @kir.output, i64 %written
  %byte = load i8, ptr %place
  %value = zext i8 %byte to i32
  %result = call i32 @putchar_unlocked(i32 %value)
  %further = add i64 %written, 1
  store volatile i64 %further, ptr @kir.written
  %is_eof = icmp slt i32 %result, 0
  br i1 %is_eof, label %failed, label %test
failed:
  call void @kir.output_failed()
  unreachable
done:
  call void @kir.mark_empty()
  %number = load volatile i32, ptr @kir.signal
  %is_signalled = icmp ne i32 %number, 0
  call void @kir.flush_if(i1 %is_signalled)
  ret void
}

define internal void @kir.begin_foreign_call() {
  call void @kir.hand_over()
  store volatile i32 2, ptr @kir.activity
  ret void
}

define internal void @kir.exit(i64 %status) noreturn {
  call void @kir.flush()
  %low = trunc i64 %status to i32
  call void @exit(i32 %low)
  unreachable
}

define internal void @kir.trap(ptr %reason) cold noinline noreturn {
  call void @kir.flush()
  call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @kir.trap_format, ptr %reason)
  call void @kir.abort(i32 70)
  unreachable
}

define internal i64 @kir.refill_and_getc() noinline {
  %had_ended = load i1, ptr @kir.input_ended
  br i1 %had_ended, label %end, label %refill
refill:
  call void @kir.flush()
  br label %read
read:
  %count = call i64 @read(i32 0, ptr @kir.input, i64 8192)
  switch i64 %count, label %filled [i64 0, label %end
                                    i64 -1, label %error]
error:
  %can_retry = call i1 @kir.can_retry(i32 0)
  br i1 %can_retry, label %read, label %failed
failed:
  call void @perror(ptr @kir.cannot_read)
  call void @kir.abort(i32 1)
  unreachable
filled:
  store i64 1, ptr @kir.input_next
  store i64 %count, ptr @kir.input_end
  %byte = load i8, ptr @kir.input
  %value = zext i8 %byte to i64
  ret i64 %value
end:
  store i1 true, ptr @kir.input_ended
  ret i64 -1
}

define internal i64 @kir.getc() {
  %index = load i64, ptr @kir.input_next
  %end = load i64, ptr @kir.input_end
  %has_more = icmp slt i64 %index, %end
  br i1 %has_more, label %buffered, label %empty
buffered:
  %next = add i64 %index, 1
  store i64 %next, ptr @kir.input_next
  %place = getelementptr inbounds i8, ptr @kir.input, i64 %index
  %byte = load i8, ptr %place
  %value = zext i8 %byte to i64
  ret i64 %value
empty:
  %fresh = call i64 @kir.refill_and_getc()
  ret i64 %fresh
}

define internal i64 @system.holds_input() {
  %index = load i64, ptr @kir.input_next
  %end = load i64, ptr @kir.input_end
  %has_more = icmp slt i64 %index, %end
  %answer = zext i1 %has_more to i64
  ret i64 %answer
}

define internal void @kir.on_signal(i32 %number) noinline optnone {
  %activity = load volatile i32, ptr @kir.activity
  %is_alarm = icmp eq i32 %number, 14 ; SIGALRM
  br i1 %is_alarm, label %late, label %ending
late:
  %is_in_foreign_call = icmp eq i32 %activity, 2
  br i1 %is_in_foreign_call, label %wait, label %die
die:
  call void @kir.die_if_signalled()
  ret void
ending:
  %earlier = load volatile i32, ptr @kir.signal
  %is_first = icmp eq i32 %earlier, 0
  br i1 %is_first, label %first, label %done
first:
  store volatile i32 %number, ptr @kir.signal
  call i32 @sigaction(i32 14, ptr @kir.action, ptr null)
  br label %wait
wait:
  call i32 @alarm(i32 1)
  %is_computing = icmp eq i32 %activity, 0
  %is_due = or i1 %is_alarm, %is_computing
  call void @kir.flush_if(i1 %is_due)
  br label %done
done:
  ret void
}

define internal void @kir.catch(i32 %number) noinline optnone {
  %former = alloca %sigaction
  call i32 @sigaction(i32 %number, ptr @kir.action, ptr %former)
  %handler = load ptr, ptr %former
  %was_default = icmp eq ptr %handler, null
  br i1 %was_default, label %done, label %restore
restore:
  call i32 @sigaction(i32 %number, ptr %former, ptr null)
  br label %done
done:
  ret void
}

define internal void @kir.start() noinline optnone {
  call ptr @signal(i32 13, ptr inttoptr (i64 1 to ptr)) ; SIGPIPE, SIG_IGN
  call ptr @signal(i32 25, ptr inttoptr (i64 1 to ptr)) ; SIGXFSZ
  store ptr @kir.on_signal, ptr @kir.action
  %flags = getelementptr %sigaction, ptr @kir.action, i64 0, i32 2
  store i32 u0x58000000, ptr %flags ; SA_NODEFER | SA_ONSTACK | SA_RESTART
  call void @kir.catch(i32 2) ; SIGINT
  call void @kir.catch(i32 15) ; SIGTERM
  call void @kir.catch(i32 1) ; SIGHUP
  %terminal = call i32 @isatty(i32 1)
  %is_terminal = icmp ne i32 %terminal, 0
  %line_end = select i1 %is_terminal, i64 10, i64 -1
  store i64 %line_end, ptr @kir.line_end
  ret void
}

define internal void @kir.on_fault(i32 %number, ptr %fault, ptr %context) noinline optnone {
  %si_addr = getelementptr %siginfo_t, ptr %fault, i64 0, i32 3
  %address = load i64, ptr %si_addr
  %top = load i64, ptr @kir.stack_top
  %extent = load i64, ptr @kir.stack_extent
  %depth = sub i64 %top, %address
  %is_stack = icmp ult i64 %depth, %extent
  br i1 %is_stack, label %overflow, label %other
overflow:
  call void @kir.trap(ptr @kir.stack_overflow)
  unreachable
other:
  call i32 @sigaction(i32 %number, ptr @kir.former_fault_action, ptr null)
  ret void
}

define internal ptr @kir.thread(ptr %entry) noinline optnone {
  %spare = alloca %stack_t
  %action = alloca %sigaction
  %top = ptrtoint ptr %spare to i64
  store i64 %top, ptr @kir.stack_top
  store %stack_t { ptr @kir.signal_stack, i32 0, i64 65536 }, ptr %spare
  call i32 @sigaltstack(ptr %spare, ptr null)
  ; The flags are SA_SIGINFO | SA_ONSTACK | SA_RESETHAND.
  store %sigaction { ptr @kir.on_fault, %sigset_t zeroinitializer, i32 u0x88000004, ptr null }, ptr %action
  call i32 @sigaction(i32 11, ptr %action, ptr @kir.former_fault_action) ; SIGSEGV
  call i32 @pthread_sigmask(i32 2, ptr @kir.signal_mask, ptr null) ; SIG_SETMASK
  call void %entry()
  ret ptr null
}

define internal void @kir.run_on_stack(ptr %entry, i64 %wanted, i64 %guard) noinline optnone {
start:
  %thread = alloca i64
  %attributes = alloca [16 x i64]
  %all = alloca %sigset_t
  call i32 @sigfillset(ptr %all)
  call i32 @pthread_sigmask(i32 0, ptr %all, ptr @kir.signal_mask) ; SIG_BLOCK
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setguardsize(ptr %attributes, i64 %guard)
  br label %resize
resize:
  %size = phi i64 [%wanted, %start], [%half, %create]
  %refusal = call i32 @pthread_attr_setstacksize(ptr %attributes, i64 %size)
  %is_too_small = icmp ne i32 %refusal, 0
  br i1 %is_too_small, label %overflow, label %create
overflow:
  call void @kir.trap(ptr @kir.stack_overflow)
  unreachable
create:
  %extent = add i64 %size, %guard
  store i64 %extent, ptr @kir.stack_extent
  %error = call i32 @pthread_create(ptr %thread, ptr %attributes, ptr @kir.thread, ptr %entry)
  %half = lshr i64 %size, 1
  %has_started = icmp eq i32 %error, 0
  br i1 %has_started, label %join, label %resize
join:
  %id = load i64, ptr %thread
  call i32 @pthread_join(i64 %id, ptr null)
  call i32 @pthread_sigmask(i32 2, ptr @kir.signal_mask, ptr null) ; SIG_SETMASK
  ret void
}
