; The traps of ops, `fmod`, and the growth of arrays.

@kir.by_zero = private constant [17 x i8] c"division by zero\00"
@kir.out_of_range = private constant [19 x i8] c"index out of range\00"
@kir.null_function = private constant [14 x i8] c"null function\00"
@kir.wrong_signature = private constant [16 x i8] c"wrong signature\00"

; An array's address, its length, the bytes that are mapped for it, and what `grow` gives.
%kir.grown = type { ptr, i64, i64, i64 }

declare ptr @mmap(ptr, i64, i32, i32, i32, i64) nounwind
declare ptr @mremap(ptr, i64, i64, i32, ...) nounwind
declare i32 @munmap(ptr, i64) nounwind
declare i32 @memcmp(ptr, ptr, i64) nounwind
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare double @llvm.copysign.f64(double, double)
declare i64 @llvm.umin.i64(i64, i64)

define internal void @kir.division_by_zero() cold noinline noreturn {
  call void @kir.trap(ptr @kir.by_zero)
  unreachable
}

define internal void @kir.index_out_of_range() cold noinline noreturn {
  call void @kir.trap(ptr @kir.out_of_range)
  unreachable
}

define internal void @kir.bad_reference(i32 %number) cold noinline noreturn {
  %is_null = icmp eq i32 %number, 0
  %reason = select i1 %is_null, ptr @kir.null_function, ptr @kir.wrong_signature
  call void @kir.trap(ptr %reason)
  unreachable
}

; Unlike the library's, this is small enough to inline, and LLVM folds its tests where the divisor is constant.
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

; Maps `size` bytes, or gives MAP_FAILED. A mapping that may not move starts 8 GiB of free addresses, which Linux leaves
; in the low terabytes, so that it can be extended in place.
define internal ptr @kir.map(i64 %size, i1 %may_move) noinline optnone {
start:
  br label %try
try:
  %slot = phi i64 [5, %start], [%next, %taken]
  %address = shl i64 %slot, 33
  %apart = inttoptr i64 %address to ptr
  %wanted = select i1 %may_move, ptr null, ptr %apart
  ; PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS
  %given = call ptr @mmap(ptr %wanted, i64 %size, i32 3, i32 u0x22, i32 -1, i64 0)
  %has_failed = icmp eq ptr %given, inttoptr (i64 -1 to ptr)
  %is_there = icmp eq ptr %given, %apart
  %is_last = icmp eq i64 %slot, 10000
  %is_answered = or i1 %has_failed, %is_there
  %any_will_do = or i1 %may_move, %is_last
  %is_done = or i1 %is_answered, %any_will_do
  br i1 %is_done, label %done, label %taken
taken:
  call i32 @munmap(ptr %given, i64 %size)
  %next = add i64 %slot, 1
  br label %try
done:
  ret ptr %given
}

; Moves an array of `used` bytes to a mapping of `wanted`, and gives that or MAP_FAILED. Until it first grows
; it is static and has no mapping. Pages of zeros are not copied then, so that they still take no memory.
define internal ptr @kir.remap(ptr %old, i64 %used, i64 %mapped, i64 %wanted, i1 %may_move) noinline optnone {
  %is_static = icmp eq i64 %mapped, 0
  br i1 %is_static, label %map, label %remap
remap:
  %flags = zext i1 %may_move to i32 ; MREMAP_MAYMOVE
  %moved = call ptr (ptr, i64, i64, i32, ...) @mremap(ptr %old, i64 %mapped, i64 %wanted, i32 %flags)
  ret ptr %moved
map:
  %new = call ptr @kir.map(i64 %wanted, i1 %may_move)
  %has_failed = icmp eq ptr %new, inttoptr (i64 -1 to ptr)
  br i1 %has_failed, label %done, label %compare
compare:
  %offset = phi i64 [0, %map], [%next, %advance]
  %left = sub i64 %used, %offset
  %size = call i64 @llvm.umin.i64(i64 %left, i64 4096)
  %from = getelementptr i8, ptr %old, i64 %offset
  %to = getelementptr i8, ptr %new, i64 %offset
  %order = call i32 @memcmp(ptr %to, ptr %from, i64 %size)
  %is_zeros = icmp eq i32 %order, 0
  br i1 %is_zeros, label %advance, label %copy
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  br label %advance
advance:
  %next = add i64 %offset, %size
  %has_more = icmp ult i64 %next, %used
  br i1 %has_more, label %compare, label %done
done:
  ret ptr %new
}

; Maps `needed` bytes and `ample` more, or as much of that as the host gives. It gives the array's address and the
; bytes that are mapped, which are the old ones if even `needed` is refused.
define internal { ptr, i64 } @kir.move(ptr %base, i64 %used, i64 %mapped, i64 %needed, i64 %ample, i1 %may_move) {
start:
  br label %try
try:
  %slack = phi i64 [%ample, %start], [%less, %refused]
  %wanted = add i64 %needed, %slack
  %moved = call ptr @kir.remap(ptr %base, i64 %used, i64 %mapped, i64 %wanted, i1 %may_move)
  %has_failed = icmp eq ptr %moved, inttoptr (i64 -1 to ptr)
  br i1 %has_failed, label %refused, label %done
refused:
  %less = lshr i64 %slack, 1
  %was_least = icmp eq i64 %slack, 0
  br i1 %was_least, label %done, label %try
done:
  %new_base = phi ptr [%base, %refused], [%moved, %try]
  %new_mapped = phi i64 [%mapped, %refused], [%wanted, %try]
  %with_base = insertvalue { ptr, i64 } zeroinitializer, ptr %new_base, 0
  %mapping = insertvalue { ptr, i64 } %with_base, i64 %new_mapped, 1
  ret { ptr, i64 } %mapping
}

; Maps half as much again as is needed, so that an array seldom moves, unless its end has to fault. The state comes and
; goes by value: LLVM may keep it in registers only while its address is never taken.
define internal %kir.grown @kir.grow(ptr %base, i64 %len, i64 %mapped, i64 %count, i64 %max, i64 %size, i1 %may_move, i1 %is_fenced) {
start:
  %allowed = sub i64 %max, %len
  %is_too_many = icmp ugt i64 %count, %allowed
  br i1 %is_too_many, label %done, label %measure
measure:
  %longer = add i64 %len, %count
  %needed = mul i64 %longer, %size
  %has_room = icmp ule i64 %needed, %mapped
  %is_none = icmp eq i64 %count, 0
  %stays = or i1 %has_room, %is_none
  br i1 %stays, label %done, label %short
short:
  %has_mapping = icmp ne i64 %mapped, 0
  %can_grow = or i1 %may_move, %has_mapping
  br i1 %can_grow, label %move, label %done
move:
  %used = mul i64 %len, %size
  %half = lshr i64 %needed, 1
  %ample = select i1 %is_fenced, i64 0, i64 %half
  %mapping = call { ptr, i64 } @kir.move(ptr %base, i64 %used, i64 %mapped, i64 %needed, i64 %ample, i1 %may_move)
  %moved = extractvalue { ptr, i64 } %mapping, 0
  %got = extractvalue { ptr, i64 } %mapping, 1
  %is_enough = icmp ule i64 %needed, %got
  br label %done
done:
  %new_base = phi ptr [%base, %start], [%base, %measure], [%base, %short], [%moved, %move]
  %new_mapped = phi i64 [%mapped, %start], [%mapped, %measure], [%mapped, %short], [%got, %move]
  %has_grown = phi i1 [false, %start], [true, %measure], [false, %short], [%is_enough, %move]
  %added = select i1 %has_grown, i64 %count, i64 0
  %new_len = add i64 %len, %added
  %result = select i1 %has_grown, i64 %len, i64 -1
  %with_base = insertvalue %kir.grown zeroinitializer, ptr %new_base, 0
  %with_len = insertvalue %kir.grown %with_base, i64 %new_len, 1
  %with_mapped = insertvalue %kir.grown %with_len, i64 %new_mapped, 2
  %grown = insertvalue %kir.grown %with_mapped, i64 %result, 3
  ret %kir.grown %grown
}
