; A program's linear memory, whose loads and stores are not checked: one that is past the end faults.

@kir.fenced_start = internal global i64 0
@kir.fenced_reach = internal global i64 0
@kir.stray = private constant [19 x i8] c"index out of range\00"
@kir.no_room = private constant [51 x i8] c"error: not enough memory for the program's arrays\0A\00"

; Any other fault comes again, with no handler.
define internal void @kir.on_stray(i32 %number, ptr %fault, ptr %context) noinline optnone {
  %si_addr = getelementptr %siginfo_t, ptr %fault, i64 0, i32 3
  %address = load i64, ptr %si_addr
  %start = load i64, ptr @kir.fenced_start
  %reach = load i64, ptr @kir.fenced_reach
  %index = sub i64 %address, %start
  %is_ours = icmp ult i64 %index, %reach
  br i1 %is_ours, label %ours, label %other
ours:
  call void @kir.trap(ptr @kir.stray)
  unreachable
other:
  ret void
}

; To see that nothing lies after the array's mapping, this asks for those addresses and gives them back. Under a limit
; on address space that is refused, but then the process has too little to have come down so far.
define internal void @kir.fence(ptr %start, i64 %mapped, i64 %reach) noinline optnone {
  %action = alloca %sigaction
  %end = getelementptr i8, ptr %start, i64 %mapped
  ; PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS
  %given = call ptr @mmap(ptr %end, i64 %reach, i32 0, i32 u0x22, i32 -1, i64 0)
  call i32 @munmap(ptr %given, i64 %reach)
  %is_refused = icmp eq ptr %given, inttoptr (i64 -1 to ptr)
  %is_there = icmp eq ptr %given, %end
  %is_clear = or i1 %is_refused, %is_there
  %has_mapping = icmp ne i64 %mapped, 0
  %is_fine = and i1 %is_clear, %has_mapping
  br i1 %is_fine, label %handle, label %fail
fail:
  call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @kir.no_room)
  call void @exit(i32 1)
  unreachable
handle:
  %number = ptrtoint ptr %start to i64
  store i64 %number, ptr @kir.fenced_start
  store i64 %reach, ptr @kir.fenced_reach
  ; The flags are SA_SIGINFO | SA_ONSTACK | SA_RESETHAND.
  store %sigaction { ptr @kir.on_stray, %sigset_t zeroinitializer, i32 u0x88000004, ptr null }, ptr %action
  call i32 @sigaction(i32 11, ptr %action, ptr null) ; SIGSEGV
  ret void
}
