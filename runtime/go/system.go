// What the host calls need of a platform, as kir/library/host/system.kir describes it. It uses only what Go has on
// every system, so it reaches files by name.
package main

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"time"
)

var wasiErrors = map[syscall.Errno]int64{
	syscall.EACCES: 2, syscall.EAGAIN: 6, syscall.EBADF: 8, syscall.EBUSY: 10, syscall.EDQUOT: 19,
	syscall.EEXIST: 20, syscall.EFBIG: 22, syscall.EINTR: 27, syscall.EINVAL: 28, syscall.EISDIR: 31,
	syscall.ELOOP: 32, syscall.EMFILE: 33, syscall.EMLINK: 34, syscall.ENAMETOOLONG: 37, syscall.ENFILE: 41,
	syscall.ENOENT: 44, syscall.ENOMEM: 48, syscall.ENOSPC: 51, syscall.ENOTDIR: 54, syscall.ENOTEMPTY: 55,
	syscall.ENXIO: 60, syscall.EPERM: 63, syscall.EPIPE: 64, syscall.EROFS: 69, syscall.ESPIPE: 70,
	syscall.ETXTBSY: 74, syscall.EXDEV: 75,
}

// orError gives the result, or else WASI's number of the error, negated.
func orError[T int | int64](result T, err error) int64 {
	var number syscall.Errno
	if err == nil || err == io.EOF {
		return int64(result)
	} else if errors.As(err, &number) && wasiErrors[number] != 0 {
		return -wasiErrors[number]
	} else if errors.Is(err, os.ErrClosed) {
		return -8
	}
	return -29
}

func (w *world) adopt(thing *place) int64 {
	descriptor := int64(3)
	for w.opened[descriptor] != nil {
		descriptor++
	}
	w.opened[descriptor] = thing
	return descriptor
}

func (w *world) pathOf(folder int64, name []byte, length int64) string {
	return w.opened[folder].folder + "/" + string(name[:length])
}

func (w *world) system_flush() { w.flush() }

// A library reads nothing ahead, and so cannot tell.
func (w *world) system_holds_input() int64 {
	return int64(truth(len(w.unread) > 0 || len(w.input) == 1))
}

func (w *world) system_trap(lines []byte, count int64) {
	panic(&Trap{string(lines[len("trap: ") : count-1])})
}

func (w *world) system_argument(index, at int64) int64 {
	if index >= int64(len(w.arguments)) {
		return -1
	} else if at == int64(len(w.arguments[index])) {
		return 0
	}
	return int64(w.arguments[index][at])
}

var startTime = time.Now()

func (w *world) system_clock(isMonotonic int64) int64 {
	if isMonotonic == 1 {
		return int64(time.Since(startTime))
	}
	return time.Now().UnixNano()
}

func (w *world) system_sleep(nanoseconds int64) { time.Sleep(time.Duration(nanoseconds)) }

func (w *world) system_random(room []byte, count int64) int64 {
	return orError(rand.Read(room[:count]))
}

func (w *world) system_read(file int64, room []byte, count int64) int64 {
	return orError(w.opened[file].file.Read(room[:count]))
}

func (w *world) system_write(file int64, data []byte, count int64) int64 {
	writer := w.Stderr
	if file != 2 {
		writer = w.opened[file].file
	}
	written, err := writer.Write(data[:count])
	if written > 0 {
		return int64(written)
	}
	return orError(0, err)
}

func (w *world) system_seek(file, offset, from int64) int64 {
	if file != 0 {
		return orError(w.opened[file].file.Seek(offset, int(from)))
	} else if stream, ok := w.Stdin.(io.Seeker); ok {
		return orError(stream.Seek(offset, int(from)))
	}
	return -70
}

func (w *world) system_resize(file, size int64) int64 {
	return orError(0, w.opened[file].file.Truncate(size))
}

func (w *world) system_sync(file int64) int64 { return orError(0, w.opened[file].file.Sync()) }

func (w *world) system_close(descriptor int64) int64 {
	file := w.opened[descriptor].file
	delete(w.opened, descriptor)
	if file == nil {
		return 0
	}
	return orError(0, file.Close())
}

// Go's library cannot ask the device, so any counts as a terminal but the three that are often used as streams.
func (w *world) system_is_terminal(descriptor int64) int64 {
	file, _ := []any{w.Stdin, w.Stdout, w.Stderr}[descriptor].(*os.File)
	facts, err := file.Stat()
	if err != nil || facts.Mode()&os.ModeCharDevice == 0 {
		return 0
	}
	for _, name := range []string{os.DevNull, "/dev/zero", "/dev/full"} {
		if other, err := os.Stat(name); err == nil && os.SameFile(facts, other) {
			return 0
		}
	}
	return 1
}

func realFolder(name string) (string, error) {
	if _, err := os.Stat(name + "/."); err != nil {
		return "", err
	}
	if !filepath.IsAbs(name) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		name = here + "/" + name
	}
	return filepath.EvalSymlinks(name)
}

func (w *world) system_open_root(name []byte, length int64) int64 {
	if length == 0 {
		return -44
	}
	folder, err := realFolder(string(name[:length]))
	if err != nil {
		return orError(0, err)
	}
	return w.adopt(&place{folder: strings.TrimSuffix(folder, "/"), isRoot: true})
}

func (w *world) system_enter(folder int64, name []byte, length int64) int64 {
	return w.adopt(&place{folder: w.pathOf(folder, name, length)})
}

func (w *world) system_open(folder int64, name []byte, length, flags int64) int64 {
	mode := []int{os.O_RDONLY, os.O_WRONLY, os.O_RDWR}[flags&3-1]
	for bit, flag := range []int{os.O_CREATE, os.O_EXCL, os.O_TRUNC, os.O_APPEND} {
		if flags&(4<<bit) != 0 {
			mode |= flag
		}
	}
	file, err := os.OpenFile(w.pathOf(folder, name, length), mode|syscall.O_NOCTTY, 0o666)
	if err != nil {
		return orError(0, err)
	}
	return w.adopt(&place{file: file})
}

func (w *world) system_status(folder int64, name []byte, length, what int64) int64 {
	facts, err := os.Lstat(w.pathOf(folder, name, length))
	switch {
	case err != nil:
		return orError(0, err)
	case what == 0:
		return map[os.FileMode]int64{os.ModeDir: 3, 0: 4, os.ModeSymlink: 7}[facts.Mode().Type()]
	case what == 1:
		return facts.Size()
	case what == 2 && facts.ModTime().Unix() >= 0:
		return facts.ModTime().UnixNano()
	}
	if inode := reflect.ValueOf(facts.Sys()).Elem().FieldByName("Ino"); what == 4 && inode.IsValid() {
		return int64(inode.Uint() << 1 >> 1)
	}
	return 0
}

func (w *world) system_read_link(folder int64, name []byte, length int64, room []byte, size int64) int64 {
	text, err := os.Readlink(w.pathOf(folder, name, length))
	return orError(copy(room[:size], text), err)
}

func (w *world) system_make_folder(folder int64, name []byte, length int64) int64 {
	return orError(0, os.Mkdir(w.pathOf(folder, name, length), 0o777))
}

func (w *world) system_remove(folder int64, name []byte, length, _ int64) int64 {
	return orError(0, os.Remove(w.pathOf(folder, name, length)))
}

func (w *world) system_rename(folder int64, name []byte, length, newFolder int64, newName []byte, newLength int64) int64 {
	err := syscall.Rename(w.pathOf(folder, name, length), w.pathOf(newFolder, newName, newLength))
	// If one folder lies within another, a link may be in its place now. Then nothing is there any more.
	for _, thing := range w.opened {
		if thing.isRoot && thing.folder != "" {
			if now, _ := realFolder(thing.folder); now != thing.folder {
				thing.folder = "/dev/fd/gone"
			}
		}
	}
	return orError(0, err)
}

func (w *world) system_start_list(folder int64, name []byte, length int64) int64 {
	file, err := os.Open(w.pathOf(folder, name, length))
	if err == nil {
		defer file.Close()
		w.listed, err = file.Readdirnames(0)
	}
	return orError(0, err)
}

func (w *world) system_next_name(room []byte, size int64) int64 {
	if len(w.listed) == 0 {
		return 0
	}
	length := copy(room[:size], w.listed[0])
	w.listed = w.listed[1:]
	return int64(length)
}
