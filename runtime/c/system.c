/* What the host calls need of a platform, as kir/library/host/system.kir describes it, in the terms of POSIX. */

#include <errno.h>
/* The result, or if that is negative, WASI's number for `errno`, negated. */
static int64_t kir_or_error(int64_t result) {
  static const struct {
    int error, number;
  } known[] = {{EACCES, 2},  {EAGAIN, 6},   {EBADF, 8},   {EBUSY, 10},   {EDQUOT, 19},       {EEXIST, 20},
               {EFBIG, 22},  {EINTR, 27},   {EINVAL, 28}, {EISDIR, 31},  {ELOOP, 32},        {EMFILE, 33},
               {EMLINK, 34}, {ENFILE, 41},  {ENOENT, 44}, {ENOMEM, 48},  {ENAMETOOLONG, 37}, {ENOSPC, 51},
               {ENXIO, 60},  {ENOTDIR, 54}, {EPERM, 63},  {EPIPE, 64},   {ENOTEMPTY, 55},    {EROFS, 69},
               {ESPIPE, 70}, {ETXTBSY, 74}, {EXDEV, 75}};
  if (result >= 0) return result;
  for (unsigned i = 0; i < sizeof known / sizeof *known; i++)
    if (known[i].error == errno) return -known[i].number;
  return -29;
}

/* A library has no arguments. */
static int kir_argc;
static char **kir_argv;
static int64_t kir_system_argument(int64_t index, int64_t at) {
  return index + 1 < kir_argc ? (unsigned char)kir_argv[index + 1][at] : -1;
}

#include <time.h>
static int64_t kir_nanoseconds(struct timespec time) {
  int64_t total = (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
  return total < 0 ? 0 : total;
}

static int64_t kir_system_clock(int64_t is_monotonic) {
  struct timespec now;
  clock_gettime(is_monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME, &now);
  return kir_nanoseconds(now);
}

#include <errno.h>
#include <time.h>
static void kir_system_sleep(int64_t nanoseconds) {
  struct timespec left = {.tv_sec = (time_t)(nanoseconds / 1000000000),
                          .tv_nsec = (long)(nanoseconds % 1000000000)};
  while (nanosleep(&left, &left) < 0 && errno == EINTR) continue;
}

#include <unistd.h>
static int64_t kir_system_read(int64_t file, void *bytes, int64_t count) {
  return kir_or_error(read((int)file, bytes, (size_t)count));
}

#include <unistd.h>
static int64_t kir_system_write(int64_t file, void *bytes, int64_t count) {
  return kir_or_error(write((int)file, bytes, (size_t)count));
}

#include <unistd.h>
static int64_t kir_system_seek(int64_t file, int64_t offset, int64_t from) {
  return kir_or_error(lseek((int)file, offset, from == 0 ? SEEK_SET : from == 1 ? SEEK_CUR : SEEK_END));
}

#include <unistd.h>
static int64_t kir_system_resize(int64_t file, int64_t size) { return kir_or_error(ftruncate((int)file, size)); }

#include <unistd.h>
static int64_t kir_system_sync(int64_t file) { return kir_or_error(fsync((int)file)); }

#include <unistd.h>
static int64_t kir_system_close(int64_t file) { return kir_or_error(close((int)file)); }

#include <unistd.h>
static int64_t kir_system_is_terminal(int64_t file) { return isatty((int)file); }

#include <fcntl.h>
#include <unistd.h>
/* If stdin, stdout or stderr is closed, the file must not take its place. */
static int64_t kir_open_at(int64_t folder, const char *name, int flags) {
  int64_t file = kir_or_error(openat((int)folder, name, flags | O_CLOEXEC | O_NOCTTY, 0666)), moved;
  if (file < 0 || file > 2) return file;
  moved = kir_or_error(fcntl((int)file, F_DUPFD_CLOEXEC, 3));
  close((int)file);
  return moved;
}

static int64_t kir_system_random(void *bytes, int64_t count) {
  int64_t source = kir_open_at(AT_FDCWD, "/dev/urandom", O_RDONLY), got;
  if (source < 0) return source;
  got = kir_system_read(source, bytes, count);
  close((int)source);
  return got;
}

static int64_t kir_system_open_root(void *path, int64_t length) {
  (void)length;
  return kir_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
}

/* A folder may let us through although we may not read it. */
static int64_t kir_system_enter(int64_t folder, void *name, int64_t length) {
  (void)length;
#if defined(O_SEARCH)
  return kir_open_at(folder, name, O_SEARCH | O_DIRECTORY | O_NOFOLLOW);
#elif defined(__O_PATH)
  return kir_open_at(folder, name, __O_PATH | O_DIRECTORY | O_NOFOLLOW);
#else
  return kir_open_at(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
#endif
}

static int64_t kir_system_open(int64_t folder, void *name, int64_t length, int64_t flags) {
  int access = (flags & 3) == 1 ? O_RDONLY : (flags & 3) == 2 ? O_WRONLY : O_RDWR;
  int making = (flags & 4 ? O_CREAT : 0) | (flags & 8 ? O_EXCL : 0);
  int writing = (flags & 16 ? O_TRUNC : 0) | (flags & 32 ? O_APPEND : 0);
  (void)length;
  return kir_open_at(folder, name, access | making | writing | O_NOFOLLOW);
}

#include <fcntl.h>
#include <sys/stat.h>
static int64_t kir_system_status(int64_t folder, void *name, int64_t length, int64_t what) {
  struct stat status;
  (void)length;
  if (fstatat((int)folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0) return kir_or_error(-1);
  if (what == 1) return status.st_size;
  if (what == 4) return (int64_t)((uint64_t)status.st_ino & INT64_MAX);
#ifdef __APPLE__
  if (what == 2) return kir_nanoseconds(status.st_mtimespec);
#else
  if (what == 2) return kir_nanoseconds(status.st_mtim);
#endif
  return S_ISDIR(status.st_mode) ? 3 : S_ISREG(status.st_mode) ? 4 : S_ISLNK(status.st_mode) ? 7 : 0;
}

#include <unistd.h>
static int64_t kir_system_read_link(int64_t folder, void *name, int64_t length, void *text, int64_t room) {
  (void)length;
  return kir_or_error(readlinkat((int)folder, name, text, (size_t)room));
}

#include <sys/stat.h>
static int64_t kir_system_make_folder(int64_t folder, void *name, int64_t length) {
  (void)length;
  return kir_or_error(mkdirat((int)folder, name, 0777));
}

#include <fcntl.h>
#include <unistd.h>
static int64_t kir_system_remove(int64_t folder, void *name, int64_t length, int64_t is_folder) {
  (void)length;
  return kir_or_error(unlinkat((int)folder, name, is_folder ? AT_REMOVEDIR : 0));
}

#include <stdio.h>
static int64_t kir_system_rename(int64_t folder, void *name, int64_t length, int64_t new_folder, void *new_name,
                                 int64_t new_length) {
  (void)length, (void)new_length;
  return kir_or_error(renameat((int)folder, name, (int)new_folder, new_name));
}

#include <dirent.h>
#include <errno.h>
#include <string.h>
/* Two instances of a library may list at once. */
static __thread DIR *kir_listed;
static int64_t kir_system_start_list(int64_t folder, void *name, int64_t length) {
  int64_t opened = kir_open_at(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW), error;
  (void)length;
  if (opened < 0) return opened;
  if ((kir_listed = fdopendir((int)opened))) return 0;
  error = kir_or_error(-1);
  close((int)opened);
  return error;
}
static int64_t kir_system_next_name(void *name, int64_t room) {
  struct dirent *entry;
  int64_t result;
  errno = 0;
  if ((entry = readdir(kir_listed))) {
    size_t length = strnlen(entry->d_name, (size_t)room);
    memcpy(name, entry->d_name, length);
    return (int64_t)length;
  }
  result = errno ? kir_or_error(-1) : 0;
  closedir(kir_listed);
  return result;
}

/* `kir_trap` adds the start and the end of the lines itself. */
__attribute__((noreturn, cold)) static void kir_system_trap(void *lines, int64_t length) {
  ((char *)lines)[length - 1] = 0;
  kir_trap((char *)lines + sizeof "trap:");
}
