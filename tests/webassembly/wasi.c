/* Tries WASI through wasi-libc, and directly where the library would not pass a path on. Its folder is `.`, in
   which `out` is a link to the folder above, `away` one to `/` and `near` one to `inner`. */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wasi/api.h>

/* In place of stdio, which would take the outside compilers longer than all the rest. */
static void say(const char *text) { write(1, text, strlen(text)); }
#define EXPECT(fact) ((fact) ? (void)0 : say("not so: " #fact "\n"))
#define FAILS(call, error) EXPECT((call) == -1 && errno == error)

static int open_at(int folder, const char *path, int how) {
  __wasi_fd_t opened;
  __wasi_rights_t rights = how & __WASI_OFLAGS_DIRECTORY ? 0 : __WASI_RIGHTS_FD_READ | __WASI_RIGHTS_FD_WRITE;
  int error = __wasi_path_open(folder, __WASI_LOOKUPFLAGS_SYMLINK_FOLLOW, path, how, rights, 0, 0, &opened);
  return error ? -error : (int)opened;
}

static void try_to_leave(void) {
  static const char *const paths[] = {"../secret", "inner/../../secret", "/etc/passwd", "out/secret", "away/etc"};
  for (unsigned i = 0; i < sizeof paths / sizeof *paths; i++) {
    __wasi_filestat_t status;
    EXPECT(open_at(3, paths[i], __WASI_OFLAGS_CREAT | __WASI_OFLAGS_TRUNC) == -ENOTCAPABLE);
    EXPECT(__wasi_path_filestat_get(3, 0, paths[i], &status) == ENOTCAPABLE);
    EXPECT(__wasi_path_unlink_file(3, paths[i]) == ENOTCAPABLE);
    EXPECT(__wasi_path_rename(3, paths[i], 3, "taken") == ENOTCAPABLE);
    EXPECT(__wasi_path_rename(3, "inner/kept", 3, paths[i]) == ENOTCAPABLE);
  }
  EXPECT(open_at(3, "out", __WASI_OFLAGS_DIRECTORY) == -ENOTCAPABLE);
  EXPECT(__wasi_path_create_directory(3, "../made") == ENOTCAPABLE);
  EXPECT(__wasi_path_symlink("..", 3, "up") == ENOTSUP);

  /* A link takes the place of a folder that is open. */
  int inner = open_at(3, "inner", __WASI_OFLAGS_DIRECTORY);
  EXPECT(open_at(inner, "../near/kept", 0) == -ENOTCAPABLE);
  EXPECT(__wasi_path_rename(3, "inner", 3, "moved") == 0 && __wasi_path_rename(3, "out", 3, "inner") == 0);
  EXPECT(open_at(inner, "secret", 0) == -ENOTCAPABLE);
  EXPECT(__wasi_path_rename(3, "inner", 3, "out") == 0 && __wasi_path_rename(3, "moved", 3, "inner") == 0);
  EXPECT(close(inner) == 0);
}

static void use_files(void) {
  char text[16] = {0};
  struct stat by_name, by_descriptor;
  int file = open("near/new", O_RDWR | O_CREAT | O_EXCL);
  EXPECT(write(file, "abcdef", 6) == 6 && pwrite(file, "X", 1, 1) == 1 && lseek(file, 0, SEEK_CUR) == 6);
  EXPECT(ftruncate(file, 4) == 0 && pread(file, text, 9, 0) == 4 && strcmp(text, "aXcd") == 0);
  EXPECT(stat("inner/new", &by_name) == 0 && fstat(file, &by_descriptor) == 0);
  EXPECT(by_name.st_size == 4 && by_descriptor.st_size == 4 && by_name.st_ino == by_descriptor.st_ino);
  EXPECT(S_ISREG(by_name.st_mode) && by_name.st_mtime > 1000000000);
  EXPECT(rename("inner/new", "moved") == 0 && write(file, "", 0) == 0 && fstat(file, &by_descriptor) == 0);
  EXPECT(memcmp(&by_name.st_mtim, &by_descriptor.st_mtim, 12) == 0 && rename("moved", "inner/new") == 0);
  EXPECT(lstat("near", &by_name) == 0 && stat("near", &by_descriptor) == 0 && close(file) == 0);
  EXPECT(S_ISLNK(by_name.st_mode) && by_name.st_ino && by_name.st_ino != by_descriptor.st_ino);
  FAILS(close(file), EBADF);

  file = open("inner/new", O_WRONLY | O_APPEND);
  EXPECT(write(file, "!", 1) == 1 && lseek(file, 0, SEEK_CUR) == 5);
  FAILS(read(file, text, 1), EBADF);
  FAILS(open("inner/new", O_WRONLY | O_CREAT | O_EXCL), EEXIST);
  FAILS(open("inner/new", O_RDONLY | O_DIRECTORY), ENOTDIR);
  FAILS(open("inner", O_WRONLY), EISDIR);
  FAILS(open("near", O_RDONLY | O_NOFOLLOW), ELOOP);
  FAILS(open("missing", O_RDONLY), ENOENT);
  FAILS(rename("inner/new", "missing/"), ENOTDIR);
  FAILS(rmdir("inner"), ENOTEMPTY);
  FAILS(rmdir("near/"), ENOTDIR);
  FAILS(unlink("inner"), EISDIR);
  FAILS(lseek(1, 1, SEEK_SET), ESPIPE);

  /* These paths together are longer than one may be. */
  char dots[1000] = {0};
  for (int i = 0; i < 999; i++) dots[i] = "./"[i % 2];
  DIR *folder = opendir("inner");
  for (int i = 0; i < 6; i++) {
    DIR *next = fdopendir(openat(dirfd(folder), dots, O_RDONLY | O_DIRECTORY));
    EXPECT(next && closedir(folder) == 0);
    folder = next;
  }

  int files = 0, folders = 0;
  for (struct dirent *entry; (entry = readdir(folder));) {
    folders += entry->d_type == DT_DIR;
    files += entry->d_type == DT_REG && unlinkat(dirfd(folder), entry->d_name, 0) == 0;
  }
  EXPECT(files == 2 && folders == 2 && closedir(folder) == 0 && rmdir("inner") == 0);
  EXPECT(fstat(file, &by_descriptor) == 0 && by_descriptor.st_mtime > 1000000000);
}

int main(int count, char **words) {
  extern char **environ;
  char line[8] = {0};
  for (int i = 0; i < count; i++) say(words[i]), say("|");
  for (char **variable = environ; *variable; variable++) say(*variable), say("|");
  EXPECT(read(0, line, 7) == 3 && read(0, line + 3, 4) == 0 && !isatty(1));
  say(line);

  struct timespec before, after, pause = {0, 5000000};
  long long random[2] = {0};
  EXPECT(clock_gettime(CLOCK_MONOTONIC, &before) == 0 && nanosleep(&pause, NULL) == 0);
  clock_gettime(CLOCK_MONOTONIC, &after);
  EXPECT((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec >= 4000000);
  EXPECT(getentropy(random, sizeof random) == 0 && random[0] != random[1]);

  try_to_leave();
  use_files();
  write(2, "done\n", 5);
  return 9;
}
