; Printing. LLVM would take half as long again over a small program that had the library's `putf`, so this one
; leaves the rare numbers to `snprintf`.

@kir.float_format = private constant [3 x i8] c"%f\00"
@kir.digits = private constant [12 x i8] c"-0123456789\00"
@kir.nan = private constant [4 x i8] c"nan\00"
@kir.inf = private constant [4 x i8] c"inf\00"
@kir.minus_inf = private constant [5 x i8] c"-inf\00"

declare double @llvm.fabs.f64(double)
declare i32 @snprintf(ptr, i64, ptr, ...) nounwind
declare i64 @strspn(ptr, ptr) nounwind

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
  %text = alloca [352 x i8]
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
  %is_finite = fcmp olt double %size, 0x7FF0000000000000
  br i1 %is_finite, label %finite, label %word
finite:
  %length = call i32 (ptr, i64, ptr, ...) @snprintf(ptr %text, i64 352, ptr @kir.float_format, double %x)
  %before_decimals = sub i32 %length, 6
  %decimals = getelementptr i8, ptr %text, i32 %before_decimals
  %whole_length = call i64 @strspn(ptr %text, ptr @kir.digits)
  %locale_point = getelementptr i8, ptr %text, i64 %whole_length
  store i8 0, ptr %locale_point
  call void @kir.puts(ptr %text)
  call void @kir.putc(i64 46) ; .
  call void @kir.puts(ptr %decimals)
  ret void
word:
  %is_below = fcmp olt double %x, 0.0
  %infinity = select i1 %is_below, ptr @kir.minus_inf, ptr @kir.inf
  %is_nan = fcmp uno double %x, %x
  %spelling = select i1 %is_nan, ptr @kir.nan, ptr %infinity
  call void @kir.puts(ptr %spelling)
  ret void
}
