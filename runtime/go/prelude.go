// The prelude of the Go target is this file, then ops.go, arrays.go, system.go, and program.go or library.go. Emitted
// code gets only the paragraphs whose names it needs, and those that declare none.
package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Trap is the error of a call that could not go on.
type Trap struct{ Reason string }

func (t *Trap) Error() string { return "trap: " + t.Reason }

// Exit is the error of a call that asked to end the program.
type Exit struct{ Status int }

func (e *Exit) Error() string { return "exit " + strconv.Itoa(e.Status) }

// Streams are where input comes from and where output goes.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// failure carries any other error up the stack.
type failure struct{ error }

// Go cannot recover from an overflow of its own, so each call is told how many bytes of stack are in use.
const maxDepth = 64 << 20

// world is what every instance has besides its globals and arrays.
type world struct {
	Streams
	output  [8192]byte
	printed int
	// A terminal gets each line at once. Otherwise this is no byte.
	flushAt int64
	writing sync.Mutex

	input, unread []byte
	hasEnded      bool

	arguments []string
	opened    map[int64]*place
	listed    []string
}

// place is a file, or else the absolute path of a folder, with no link in it.
type place struct {
	file   *os.File
	folder string
	isRoot bool
}

func (w *world) start(readAhead int) {
	w.Streams = Streams{os.Stdin, os.Stdout, os.Stderr}
	w.flushAt, w.input, w.opened = -1, make([]byte, readAhead), map[int64]*place{}
}

func (w *world) trap(reason string) error { return &Trap{reason} }

func (w *world) exit(status int64) error { return &Exit{int(status & 255)} }

// ending is the error that a panic of the program's stands for. Go checks indices and divisors itself.
func ending(cause any) error {
	switch cause := cause.(type) {
	case nil:
		return nil
	case *Trap:
		return cause
	case *Exit:
		return cause
	case failure:
		return cause.error
	case runtime.Error:
		if strings.Contains(cause.Error(), "divide by zero") {
			return &Trap{"division by zero"}
		}
		if strings.Contains(cause.Error(), "out of range") {
			return &Trap{"index out of range"}
		}
	}
	panic(cause)
}

// waits for a moment if the stream was not ready, and tells whether it did.
func waits(err error) bool {
	if !errors.Is(err, syscall.EAGAIN) {
		return false
	}
	time.Sleep(time.Millisecond)
	return true
}

// write is for a caller that holds the lock.
func (w *world) write() error {
	for rest := w.output[:w.printed]; len(rest) > 0; {
		count, err := w.Stdout.Write(rest)
		if rest = rest[count:]; err != nil && !waits(err) {
			return fmt.Errorf("cannot write the output: %w", err)
		}
	}
	return nil
}

func (w *world) tryFlush() error {
	w.writing.Lock()
	defer w.writing.Unlock()
	err := w.write()
	w.printed = 0
	return err
}

func (w *world) flush() {
	if err := w.tryFlush(); err != nil {
		panic(failure{err})
	}
}

func (w *world) putc(value int64) {
	w.output[w.printed] = byte(value)
	if w.printed++; w.printed == len(w.output) || value&255 == w.flushAt {
		w.flush()
	}
}

func (w *world) puts(text string) {
	for _, value := range []byte(text) {
		w.putc(int64(value))
	}
}

func (w *world) putf(value float64) {
	if math.IsNaN(value) {
		w.puts("nan")
	} else {
		w.puts(strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(value, 'f', 6, 64), "+")))
	}
}

func (w *world) getc() int64 {
	for len(w.unread) == 0 {
		if w.hasEnded {
			return -1
		}
		// Whoever types the input should first see the question.
		w.flush()
		count, err := w.Stdin.Read(w.input)
		w.unread, w.hasEnded = w.input[:count], err == io.EOF
		if err != nil && !w.hasEnded && !waits(err) {
			panic(failure{fmt.Errorf("cannot read the input: %w", err)})
		}
	}
	value := w.unread[0]
	w.unread = w.unread[1:]
	return int64(value)
}
