// An array is a slice. One that grows has room to spare after its end, which stays zero.
package main

import (
	"unsafe"
)

func checkRange(length int, at, count uint64) {
	if at > uint64(length) || count > uint64(length)-at {
		panic(&Trap{"index out of range"})
	}
}

// put writes initial bytes. The view is sound, since it covers just the array's elements, which hold no pointer.
func put[T any](array []T, offset int, text string) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&array[0])), len(array)*int(unsafe.Sizeof(array[0])))[offset:], text)
}

func grow[T any](array *[]T, count, most uint64) int64 {
	old := uint64(len(*array))
	if count > most-old {
		return -1
	}
	if room := uint64(cap(*array)); old+count > room {
		if room *= 2; room < old+count {
			room = old + count
		} else if room > most {
			room = most
		}
		*array = append(make([]T, 0, room), *array...)
	}
	*array = (*array)[:old+count]
	return int64(old)
}

func move[T any](to []T, at uint64, from []T, start, count uint64) {
	checkRange(len(to), at, count)
	checkRange(len(from), start, count)
	copy(to[at:], from[start:start+count])
}

func fill[T any](array []T, at uint64, value T, count uint64) {
	checkRange(len(array), at, count)
	part := array[at : at+count]
	for done := copy(part, []T{value}); done < len(part); done *= 2 {
		copy(part[done:], part[:done])
	}
}

// short takes an index to 32 bits, which is all that an array can need.
func short(index int64) int32 {
	if uint64(index) >= 1<<32 {
		panic(&Trap{"index out of range"})
	}
	return int32(index)
}

// Each of these indexes the last byte of the value, which checks them all, so the pointer stays within the array.
// They are small enough for Go to inline even in a large function, unlike those of encoding/binary.
func u8At(array []byte, at int32, offset uint64) *uint8 {
	return &array[wide(at)+offset]
}

func i8At(array []byte, at int32, offset uint64) *int8 {
	return (*int8)(unsafe.Pointer(&array[wide(at)+offset]))
}

func u16At(array []byte, at int32, offset uint64) *uint16 {
	return (*uint16)(unsafe.Add(unsafe.Pointer(&array[wide(at)+offset+1]), -1))
}

func i16At(array []byte, at int32, offset uint64) *int16 {
	return (*int16)(unsafe.Add(unsafe.Pointer(&array[wide(at)+offset+1]), -1))
}

func i32At(array []byte, at int32, offset uint64) *int32 {
	return (*int32)(unsafe.Add(unsafe.Pointer(&array[wide(at)+offset+3]), -3))
}

func i64At(array []byte, at int32, offset uint64) *int64 {
	return (*int64)(unsafe.Add(unsafe.Pointer(&array[wide(at)+offset+7]), -7))
}

func f32At(array []byte, at int32, offset uint64) *float32 {
	return (*float32)(unsafe.Add(unsafe.Pointer(&array[wide(at)+offset+3]), -3))
}

func f64At(array []byte, at int32, offset uint64) *float64 {
	return (*float64)(unsafe.Add(unsafe.Pointer(&array[wide(at)+offset+7]), -7))
}
