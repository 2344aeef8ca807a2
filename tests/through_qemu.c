/* Lets a program under qemu start another for ARM64, as `kir check` starts itself. Without this, the kernel would have
   to be told of qemu, which takes root. It is loaded by LD_PRELOAD. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_WORDS 1024

static __typeof__(execvp) *real_execvp;
static __typeof__(posix_spawnp) *real_posix_spawnp;

/* The host's own programs must not try to load this. qemu sets the variable again for each of its guests. */
__attribute__((constructor)) static void start(void) {
  unsetenv("LD_PRELOAD");
  real_execvp = dlsym(RTLD_NEXT, "execvp");
  real_posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

/* Whether the file needs qemu. If so, `words` becomes the command that runs it. */
static int needs_qemu(const char *file, char *const given[], char *words[MAX_WORDS]) {
  Elf64_Ehdr header;
  int descriptor = open(file, O_RDONLY), count = 0;
  int is_arm64 = read(descriptor, &header, sizeof header) == sizeof header && header.e_machine == EM_AARCH64;
  close(descriptor);
  words[count++] = "qemu-aarch64";
  words[count++] = (char *)file;
  while ((words[count++] = *++given))
    if (count == MAX_WORDS) abort();
  return is_arm64;
}

int execvp(const char *file, char *const given[]) {
  char *words[MAX_WORDS];
  return needs_qemu(file, given, words) ? real_execvp(words[0], words) : real_execvp(file, given);
}

int posix_spawnp(pid_t *id, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const given[], char *const environment[]) {
  char *words[MAX_WORDS];
  if (!needs_qemu(file, given, words)) return real_posix_spawnp(id, file, actions, attributes, given, environment);
  return real_posix_spawnp(id, words[0], actions, attributes, words, environment);
}
