// The ops that Go has no operator for.
package main

import (
	"math"
	"math/bits"
)

// An import that nothing uses is an error.
var _, _ = math.Abs, bits.Len

// Go works out constants exactly, and refuses those that overflow. These make ordinary values of them.
func i32(x int32) int32     { return x }
func i64(x int64) int64     { return x }
func f32(x float32) float32 { return x }
func f64(x float64) float64 { return x }

// wide takes x as unsigned. Without the mask, Go 1.19 to 1.21 extend the sign of a value that they find to be constant
// only after they have removed a branch, and so get sums, shifts and addresses wrong.
func wide(x int32) uint64 {
	return uint64(uint32(x)) & 0xffffffff
}

func truth(holds bool) int32 {
	if holds {
		return 1
	}
	return 0
}

// What Go makes of a float that does not fit depends on the processor.
func toindex(x float64) int64 {
	if math.Abs(x) < 1<<63 {
		return int64(x)
	}
	return math.MinInt64
}

func ftoi(x float64) int64 {
	if math.Abs(x) < 1<<63 {
		return int64(x)
	} else if x > 0 {
		return math.MaxInt64
	} else if x < 0 {
		return math.MinInt64
	}
	return 0
}
