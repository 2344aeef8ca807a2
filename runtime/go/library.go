// The ways into an instance of a library, and out of it to its imports.
package main

import (
	"errors"
	"os"
)

// visit is what a call into an instance puts back when it ends, since an import may call into it again.
type visit struct {
	depth      int
	isInImport bool
}

type library struct {
	world
	visit
}

func (l *library) enter() visit {
	outer := l.visit
	// The caller may have given it another input since.
	l.isInImport, l.hasEnded = false, false
	return outer
}

// leave is deferred. A panic of an import's is not ours to stop.
func (l *library) leave(outer visit, err *error) {
	if !l.isInImport {
		*err = ending(recover())
	}
	l.visit = outer
	if failed := l.tryFlush(); *err == nil {
		*err = failed
	}
}

func (l *library) beforeImport(depth int) {
	// This allows for the frames of the import, which we cannot know.
	if depth += 4096; depth > maxDepth {
		panic(&Trap{"stack overflow"})
	}
	l.flush()
	l.visit = visit{depth, true}
}

func (l *library) afterImport(err error) {
	if l.isInImport = false; err != nil {
		panic(failure{err})
	}
}

func missingImport(name string) error { return errors.New("nothing supplies the import " + name) }

func (l *library) closeFiles() (err error) {
	for _, thing := range l.opened {
		if thing.file != nil {
			if failed := thing.file.Close(); err == nil && !errors.Is(failed, os.ErrClosed) {
				err = failed
			}
		}
	}
	return err
}
