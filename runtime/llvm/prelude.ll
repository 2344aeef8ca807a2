; The prelude of the LLVM target, for Linux. It is the twin of ../c/prelude.c, which gives the reasons.
; Whatever a program does not use is deleted, in one pass from the end, so uses follow definitions.

@stdout = external global ptr
@kir.cannot_write = private constant [31 x i8] c"error: cannot write the output\00"
@kir.trap_format = private constant [10 x i8] c"trap: %s\0A\00"
@kir.division_by_zero = private constant [17 x i8] c"division by zero\00"
@kir.out_of_range = private constant [19 x i8] c"index out of range\00"
@kir.stack_overflow = private constant [15 x i8] c"stack overflow\00"
@kir.float_format = private constant [3 x i8] c"%f\00"
@kir.nan = private constant [4 x i8] c"nan\00"
@kir.input = internal global [8192 x i8] zeroinitializer
@kir.input_next = internal global i64 0
@kir.input_end = internal global i64 0
@kir.input_ended = internal global i1 false
@kir.stack_top = internal global i64 0
@kir.stack_extent = internal global i64 0
@kir.signal_stack = internal global [65536 x i8] zeroinitializer, align 16

%stack_t = type { ptr, i32, i64 }
%sigaction = type { ptr, [16 x i64], i32, ptr }
%siginfo_t = type { i32, i32, i32, ptr }

declare double @llvm.fabs.f64(double)
declare double @llvm.sqrt.f64(double)
declare double @llvm.floor.f64(double)
declare double @llvm.ceil.f64(double)
declare double @llvm.trunc.f64(double)
declare double @llvm.round.f64(double)
declare double @llvm.copysign.f64(double, double)
declare i64 @llvm.fptosi.sat.i64.f64(double)
declare i1 @llvm.expect.i1(i1, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

declare ptr @__errno_location() nounwind
declare void @_Exit(i32) noreturn nounwind
declare void @exit(i32) noreturn nounwind
declare void @perror(ptr) nounwind
declare i32 @fflush(ptr) nounwind
declare i32 @dprintf(i32, ptr, ...) nounwind
declare i32 @snprintf(ptr, i64, ptr, ...) nounwind
declare i32 @putchar_unlocked(i32) nounwind
declare i32 @getchar() nounwind
declare i64 @read(i32, ptr, i64) nounwind
declare ptr @signal(i32, ptr) nounwind
declare i32 @sigaltstack(ptr, ptr) nounwind
declare i32 @sigaction(i32, ptr, ptr) nounwind
declare i32 @pthread_attr_init(ptr) nounwind
declare i32 @pthread_attr_setguardsize(ptr, i64) nounwind
declare i32 @pthread_attr_setstacksize(ptr, i64) nounwind
declare i32 @pthread_create(ptr, ptr, ptr, ptr) nounwind
declare i32 @pthread_join(i64, ptr) nounwind

define internal void @kir.output_failed() cold noinline noreturn {
  %place = call ptr @__errno_location()
  %errno = load i32, ptr %place
  %is_epipe = icmp eq i32 %errno, 32
  br i1 %is_epipe, label %closed, label %failed
closed:
  call void @_Exit(i32 0)
  unreachable
failed:
  call void @perror(ptr @kir.cannot_write)
  call void @_Exit(i32 1)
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

define internal void @kir.exit(i64 %status) noreturn {
  call void @kir.flush()
  %low = trunc i64 %status to i32
  call void @exit(i32 %low)
  unreachable
}

define internal void @kir.trap(ptr %reason) cold noinline noreturn {
  call void @kir.flush()
  call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @kir.trap_format, ptr %reason)
  call void @_Exit(i32 70)
  unreachable
}

define internal i64 @kir.div(i64 %a, i64 %b) inlinehint {
  switch i64 %b, label %divide [i64 0, label %zero
                                i64 -1, label %negate]
zero:
  call void @kir.trap(ptr @kir.division_by_zero)
  unreachable
negate:
  %negated = sub i64 0, %a
  ret i64 %negated
divide:
  %quotient = sdiv i64 %a, %b
  ret i64 %quotient
}

define internal i64 @kir.rem(i64 %a, i64 %b) inlinehint {
  switch i64 %b, label %divide [i64 0, label %zero
                                i64 -1, label %none]
zero:
  call void @kir.trap(ptr @kir.division_by_zero)
  unreachable
none:
  ret i64 0
divide:
  %remainder = srem i64 %a, %b
  ret i64 %remainder
}

define internal void @kir.check_index(i64 %index, i64 %length) inlinehint {
  %is_within = icmp ult i64 %index, %length
  br i1 %is_within, label %within, label %outside
outside:
  call void @kir.trap(ptr @kir.out_of_range)
  unreachable
within:
  ret void
}

; Equal operands differ at most in the sign of zero, which `or` keeps and `and` drops.
define internal double @kir.fmin(double %a, double %b) inlinehint {
  %a_bits = bitcast double %a to i64
  %b_bits = bitcast double %b to i64
  %tie_bits = or i64 %a_bits, %b_bits
  %tie = bitcast i64 %tie_bits to double
  %is_less = fcmp olt double %a, %b
  %least = select i1 %is_less, double %a, double %b
  %is_tie = fcmp oeq double %a, %b
  %ordered = select i1 %is_tie, double %tie, double %least
  %is_b_nan = fcmp uno double %b, %b
  %result = select i1 %is_b_nan, double %a, double %ordered
  ret double %result
}

define internal double @kir.fmax(double %a, double %b) inlinehint {
  %a_bits = bitcast double %a to i64
  %b_bits = bitcast double %b to i64
  %tie_bits = and i64 %a_bits, %b_bits
  %tie = bitcast i64 %tie_bits to double
  %is_greater = fcmp ogt double %a, %b
  %greatest = select i1 %is_greater, double %a, double %b
  %is_tie = fcmp oeq double %a, %b
  %ordered = select i1 %is_tie, double %tie, double %greatest
  %is_b_nan = fcmp uno double %b, %b
  %result = select i1 %is_b_nan, double %a, double %ordered
  ret double %result
}

define internal double @kir.fmod(double %a, double %b) inlinehint {
  %size = call double @llvm.fabs.f64(double %a)
  %a_fits = fcmp olt double %size, 0x43E0000000000000 ; 2^63
  %b_fits = fcmp olt double %b, 0x43E0000000000000
  %b_divides = fcmp oge double %b, 1.0
  %b_suits = and i1 %b_fits, %b_divides
  %both_suit = and i1 %a_fits, %b_suits
  %are_small = call i1 @llvm.expect.i1(i1 %both_suit, i1 true)
  br i1 %are_small, label %small, label %slow
small:
  %whole_a = fptosi double %a to i64
  %whole_b = fptosi double %b to i64
  %back_a = sitofp i64 %whole_a to double
  %back_b = sitofp i64 %whole_b to double
  %a_is_whole = fcmp oeq double %back_a, %a
  %b_is_whole = fcmp oeq double %back_b, %b
  %both_whole = and i1 %a_is_whole, %b_is_whole
  %are_whole = call i1 @llvm.expect.i1(i1 %both_whole, i1 true)
  br i1 %are_whole, label %whole, label %slow
whole:
  %remainder = srem i64 %whole_a, %whole_b
  %unsigned = sitofp i64 %remainder to double
  %signed = call double @llvm.copysign.f64(double %unsigned, double %a)
  ret double %signed
slow:
  %exact = frem double %a, %b
  ret double %exact
}

define internal void @kir.putc(i64 %value) {
  %low = trunc i64 %value to i32
  %byte = and i32 %low, 255
  %result = call i32 @putchar_unlocked(i32 %byte)
  %is_eof = icmp slt i32 %result, 0
  br i1 %is_eof, label %failed, label %done
failed:
  call void @kir.output_failed()
  unreachable
done:
  ret void
}

define internal void @kir.puts(ptr %text) noinline {
start:
  br label %test
test:
  %at = phi ptr [%text, %start], [%next, %put]
  %byte = load i8, ptr %at
  %is_end = icmp eq i8 %byte, 0
  br i1 %is_end, label %done, label %put
put:
  %value = zext i8 %byte to i64
  call void @kir.putc(i64 %value)
  %next = getelementptr i8, ptr %at, i64 1
  br label %test
done:
  ret void
}

define internal void @kir.putf(double %x) noinline {
  %text = alloca [320 x i8]
  %size = call double @llvm.fabs.f64(double %x)
  %is_small = fcmp olt double %size, 1.0e12
  br i1 %is_small, label %small, label %slow
small:
  %whole = fptosi double %size to i64
  %whole_part = sitofp i64 %whole to double
  %fraction = fsub double %size, %whole_part
  %unrounded = fmul double %fraction, 1.0e6
  %scaled = fadd double %unrounded, 0.5
  %millionths = fptosi double %scaled to i64
  %rounded = sitofp i64 %millionths to double
  %error = fsub double %unrounded, %rounded
  %distance = call double @llvm.fabs.f64(double %error)
  %is_clear = fcmp olt double %distance, 0.4999
  br i1 %is_clear, label %clear, label %slow
clear:
  %whole_millionths = mul i64 %whole, 1000000
  %all_digits = add i64 %whole_millionths, %millionths
  %end = getelementptr i8, ptr %text, i64 32
  store i8 0, ptr %end
  %point = getelementptr i8, ptr %text, i64 25
  store i8 46, ptr %point ; .
  br label %digit
digit:
  %digits = phi i64 [%all_digits, %clear], [%rest, %digit]
  %last = phi i64 [32, %clear], [%index, %digit]
  %before = sub i64 %last, 1
  %is_point = icmp eq i64 %before, 25
  %index = select i1 %is_point, i64 24, i64 %before
  %rest = udiv i64 %digits, 10
  %value = urem i64 %digits, 10
  %low = trunc i64 %value to i8
  %char = add i8 %low, 48 ; 0
  %first = getelementptr i8, ptr %text, i64 %index
  store i8 %char, ptr %first
  %is_fraction = icmp ugt i64 %index, 25
  %has_rest = icmp ne i64 %rest, 0
  %goes_on = or i1 %is_fraction, %has_rest
  br i1 %goes_on, label %digit, label %sign
sign:
  %minus = getelementptr i8, ptr %first, i64 -1
  store i8 45, ptr %minus ; -
  %bits = bitcast double %x to i64
  %is_negative = icmp slt i64 %bits, 0
  %start = select i1 %is_negative, ptr %minus, ptr %first
  call void @kir.puts(ptr %start)
  ret void
slow:
  call i32 (ptr, i64, ptr, ...) @snprintf(ptr %text, i64 320, ptr @kir.float_format, double %x)
  %is_nan = fcmp uno double %x, %x
  %spelling = select i1 %is_nan, ptr @kir.nan, ptr %text
  call void @kir.puts(ptr %spelling)
  ret void
}

define internal i64 @kir.refill_and_getc() noinline {
  %had_ended = load i1, ptr @kir.input_ended
  br i1 %had_ended, label %end, label %refill
refill:
  call void @kir.flush()
  %count = call i64 @read(i32 0, ptr @kir.input, i64 8192)
  %has_ended = icmp slt i64 %count, 1
  store i1 %has_ended, ptr @kir.input_ended
  br i1 %has_ended, label %end, label %filled
filled:
  store i64 1, ptr @kir.input_next
  store i64 %count, ptr @kir.input_end
  %byte = load i8, ptr @kir.input
  %value = zext i8 %byte to i64
  ret i64 %value
end:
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

; For a library, whose caller may read stdin too.
define internal i64 @kir.shared_getc() {
  %byte = call i32 @getchar()
  %value = sext i32 %byte to i64
  ret i64 %value
}

define internal void @kir.ignore_signals() {
  call ptr @signal(i32 13, ptr inttoptr (i64 1 to ptr)) ; SIGPIPE, SIG_IGN
  call ptr @signal(i32 25, ptr inttoptr (i64 1 to ptr)) ; SIGXFSZ
  ret void
}

define internal void @kir.on_fault(i32 %number, ptr %fault, ptr %context) {
  %si_addr = getelementptr %siginfo_t, ptr %fault, i64 0, i32 3
  %address = load i64, ptr %si_addr
  %top = load i64, ptr @kir.stack_top
  %extent = load i64, ptr @kir.stack_extent
  %depth = sub i64 %top, %address
  %is_stack = icmp ult i64 %depth, %extent
  br i1 %is_stack, label %overflow, label %foreign
overflow:
  call void @kir.trap(ptr @kir.stack_overflow)
  unreachable
foreign:
  ret void
}

define internal ptr @kir.thread(ptr %entry) {
  %spare = alloca %stack_t
  %action = alloca %sigaction
  %top = ptrtoint ptr %spare to i64
  store i64 %top, ptr @kir.stack_top
  store %stack_t { ptr @kir.signal_stack, i32 0, i64 65536 }, ptr %spare
  call i32 @sigaltstack(ptr %spare, ptr null)
  ; The flags are SA_SIGINFO | SA_ONSTACK | SA_RESETHAND.
  store %sigaction { ptr @kir.on_fault, [16 x i64] zeroinitializer, i32 u0x88000004, ptr null }, ptr %action
  call i32 @sigaction(i32 11, ptr %action, ptr null) ; SIGSEGV
  call void %entry()
  ret ptr null
}

define internal void @kir.run_on_stack(ptr %entry, i64 %wanted, i64 %guard) {
start:
  %thread = alloca i64
  %attributes = alloca [16 x i64]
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
  ret void
}
