# The Lisp's runtime, which lisp.py prints after the program. The program has @names, @code and @roots.
#
# A value is an i64. Its low 2 bits are a tag, and the rest is:
#   0  a symbol    where its name starts in @names. 0 is no value yet, 4 is (), 16 is #f and 28 is #t.
#   1  an integer  itself.
#   2  a pair      the index in @heap of its two words.
#   3  a closure   the same. Its words are an index into @code, as an integer, and a list of what it captured.

array @heap: [i64; 1024..134217728]
array @spare: [i64; 1024..134217728]
global @used: i64
global @limit: i64 = 4096

# The heap

# It grows the heap and never collects, so its callers need not make roots of their registers.
func @cons(%first: i64, %second: i64) -> i64 {
  %at = load @used
  %length = len @heap
  %fits = lt %at, %length
  branch %fits, fits, double
double:
  %old = grow @heap, %length
  call @have_grown(%old)
  jump fits
fits:
  %next = add %at, 1
  store @heap[%at], %first
  store @heap[%next], %second
  %used = add %at, 2
  store @used, %used
  %pair = shl %at, 2
  %pair = or %pair, 2
  return %pair
}

func @have_grown(%old_length: i64) {
  %failed = lt %old_length, 0
  branch %failed, failed, fine
failed:
  trap "out of memory"
fine:
  return
}

func @first(%object: i64) -> i64 {
  %at = shr %object, 2
  %word = load @heap[%at]
  return %word
}

func @second(%object: i64) -> i64 {
  %at = shr %object, 2
  %at = add %at, 1
  %word = load @heap[%at]
  return %word
}

# The collector

func @push(%value: i64) {
  %count = load @root_count
  %length = len @roots
  %fits = lt %count, %length
  branch %fits, fits, double
double:
  %old = grow @roots, %length
  call @have_grown(%old)
  jump fits
fits:
  store @roots[%count], %value
  %count = add %count, 1
  store @root_count, %count
  return
}

func @pop() -> i64 {
  %count = load @root_count
  %count = sub %count, 1
  store @root_count, %count
  %value = load @roots[%count]
  return %value
}

func @is_heap_full() -> i64 {
  %used = load @used
  %limit = load @limit
  %is_full = lt %limit, %used
  return %is_full
}

# Cheney's algorithm: moves what the roots reach to @spare, breadth first, and then copies that back.
func @collect() {
  %needed = len @heap
  %length = len @spare
  %missing = sub %needed, %length
  %old = grow @spare, %missing
  call @have_grown(%old)
  %count = load @root_count
  jump more_roots
more_roots:
  %more = lt %root, %count
  branch %more, move_root, more_words
move_root:
  %value = load @roots[%root]
  %value, %kept = call @move(%value, %kept)
  store @roots[%root], %value
  %root = add %root, 1
  jump more_roots
more_words:
  %more = lt %word, %kept
  branch %more, move_word, done
move_word:
  %value = load @spare[%word]
  %value, %kept = call @move(%value, %kept)
  store @spare[%word], %value
  %word = add %word, 1
  jump more_words
done:
  copy @heap[0], @spare[0], %kept
  store @used, %kept
  # The program may allocate in proportion to this work before the next collection.
  %limit = add %kept, %count
  %limit = mul %limit, 3
  %limit = add %limit, 4096
  store @limit, %limit
  return
}

# Gives the new form of a value, and how many words of @spare are then taken. An object that has moved
# leaves -4, which is no value, and its new form.
func @move(%value: i64, %kept: i64) -> (i64, i64) {
  %is_object = and %value, 2
  branch %is_object, object, done
object:
  %at = shr %value, 2
  %next = add %at, 1
  %first = load @heap[%at]
  %has_moved = eq %first, -4
  branch %has_moved, moved, move
move:
  copy @spare[%kept], @heap[%at], 2
  %tag = and %value, 3
  %new = shl %kept, 2
  %new = or %new, %tag
  store @heap[%at], -4
  store @heap[%next], %new
  %kept = add %kept, 2
  jump moved
moved:
  %value = load @heap[%next]
  jump done
done:
  return %value, %kept
}

# Closures and variables

func @closure(%number: i64, %captured: i64) -> i64 {
  %code = call @integer(%number)
  %pair = call @cons(%code, %captured)
  %closure = or %pair, 3
  return %closure
}

func @code_of(%callee: i64) -> func {
  %tag = and %callee, 3
  switch %tag, other [3: closure]
closure:
  %code = call @first(%callee)
  %number = shr %code, 2
  %function = load @code[%number]
  return %function
other:
  trap "expected a procedure"
}

func @defined(%value: i64) -> i64 {
  branch %value, defined, unset
defined:
  return %value
unset:
  trap "a variable is used before its definition"
}

func @unbox(%box: i64) -> i64 {
  %value = call @first(%box)
  tailcall @defined(%value)
}

func @set_box(%box: i64, %value: i64) {
  %at = shr %box, 2
  store @heap[%at], %value
  return
}

# Numbers and truth

func @integer(%number: i64) -> i64 {
  %value = shl %number, 2
  %value = or %value, 1
  return %value
}

func @numbers(%a: i64, %b: i64) -> (i64, i64) {
  %a = sub %a, 1
  %b = sub %b, 1
  %both = or %a, %b
  %tags = and %both, 3
  branch %tags, other, integers
integers:
  %a = sar %a, 2
  %b = sar %b, 2
  return %a, %b
other:
  trap "expected a number"
}

func @add(%a: i64, %b: i64) -> i64 {
  %a, %b = call @numbers(%a, %b)
  %result = add %a, %b
  tailcall @integer(%result)
}

func @subtract(%a: i64, %b: i64) -> i64 {
  %a, %b = call @numbers(%a, %b)
  %result = sub %a, %b
  tailcall @integer(%result)
}

func @multiply(%a: i64, %b: i64) -> i64 {
  %a, %b = call @numbers(%a, %b)
  %result = mul %a, %b
  tailcall @integer(%result)
}

func @quotient(%a: i64, %b: i64) -> i64 {
  %a, %b = call @numbers(%a, %b)
  %result = div %a, %b
  tailcall @integer(%result)
}

func @remainder(%a: i64, %b: i64) -> i64 {
  %a, %b = call @numbers(%a, %b)
  %result = rem %a, %b
  tailcall @integer(%result)
}

func @equal(%a: i64, %b: i64) -> i64 {
  %a, %b = call @numbers(%a, %b)
  tailcall @is_same(%a, %b)
}

func @less(%a: i64, %b: i64) -> i64 {
  %a, %b = call @numbers(%a, %b)
  %holds = lt %a, %b
  tailcall @is_same(%holds, 1)
}

func @greater(%a: i64, %b: i64) -> i64 {
  tailcall @less(%b, %a)
}

func @is_same(%a: i64, %b: i64) -> i64 {
  %holds = eq %a, %b
  %truth = select %holds, 28, 16
  return %truth
}

func @not(%value: i64) -> i64 {
  tailcall @is_same(%value, 16)
}

# Lists

func @is_null(%value: i64) -> i64 {
  tailcall @is_same(%value, 4)
}

func @is_pair(%value: i64) -> i64 {
  %tag = and %value, 3
  tailcall @is_same(%tag, 2)
}

func @need_pair(%value: i64) {
  %tag = and %value, 3
  switch %tag, other [2: pair]
pair:
  return
other:
  trap "expected a pair"
}

func @car(%pair: i64) -> i64 {
  call @need_pair(%pair)
  tailcall @first(%pair)
}

func @cdr(%pair: i64) -> i64 {
  call @need_pair(%pair)
  tailcall @second(%pair)
}

# Output

func @newline() -> i64 {
  putc 10
  return 16
}

func @display(%value: i64) -> i64 {
  %tag = and %value, 3
  %rest = sar %value, 2
  switch %tag, closure [0: symbol, 1: integer, 2: pair]
closure:
  putc 206                      # a lambda, in UTF-8
  putc 187
  return 16
symbol:
  %byte = load @names[%rest]
  %rest = add %rest, 1
  branch %byte, letter, done
letter:
  putc %byte
  jump symbol
integer:
  %is_negative = lt %rest, 0
  branch %is_negative, negative, digits
negative:
  putc 45                       # -
  %rest = sub 0, %rest
  jump digits
digits:
  call @display_digits(%rest)
  return 16
pair:
  putc 40                       # (
  jump item
item:
  %item = call @first(%value)
  call @display(%item)
  %value = call @second(%value)
  %more = ne %value, 4
  branch %more, more, close
more:
  putc 32
  %tag = and %value, 3
  switch %tag, dotted [2: item]
dotted:
  putc 46                       # .
  putc 32
  call @display(%value)
  jump close
close:
  putc 41                       # )
  jump done
done:
  return 16
}

func @display_digits(%number: i64) {
  %tens = div %number, 10
  branch %tens, tens, ones
tens:
  call @display_digits(%tens)
  jump ones
ones:
  %ones = rem %number, 10
  %digit = add %ones, 48
  putc %digit
  return
}
