// A program's start and its endings.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// dieOnSignal lets a signal kill the program once its output is written, or after a second if nobody reads that.
func (w *world) dieOnSignal(signals chan os.Signal) {
	received := <-signals
	die := func() {
		signal.Reset(received)
		if self, err := os.FindProcess(os.Getpid()); err != nil || self.Signal(received) != nil {
			os.Exit(130)
		}
	}
	time.AfterFunc(time.Second, die)
	w.writing.Lock()
	_ = w.write()
	die()
}

func finish(err error) {
	var number syscall.Errno
	switch end := err.(type) {
	case nil:
		os.Exit(0)
	case *Exit:
		os.Exit(end.Status)
	case *Trap:
		fmt.Fprintln(os.Stderr, end)
		os.Exit(70)
	}
	message := err.Error()
	if errors.As(err, &number) {
		action, _, _ := strings.Cut(message, ":")
		if action == "cannot write the output" && (number == syscall.EPIPE || number == syscall.ECONNRESET) {
			os.Exit(0)
		}
		message = action + ": " + strings.ToUpper(number.Error()[:1]) + number.Error()[1:]
	}
	fmt.Fprintln(os.Stderr, "error:", message)
	os.Exit(1)
}

func (w *world) run(entry func()) {
	// If stdin, stdout or stderr is closed, a file must not take its place.
	for range [3]int{} {
		_, _ = syscall.Open(os.DevNull, syscall.O_RDONLY, 0)
	}
	w.start(8192)
	w.arguments = os.Args[1:]
	if w.system_is_terminal(1) == 1 {
		w.flushAt = '\n'
	}
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	for _, kind := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(kind) {
			signal.Notify(signals, kind)
		}
	}
	go w.dieOnSignal(signals)
	defer func() {
		end := ending(recover())
		if err := w.tryFlush(); err != nil {
			end = err
		}
		finish(end)
	}()
	entry()
}
