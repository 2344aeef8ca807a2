/* Runs what wasm2c made of a module, under the name `program`. It has just the part of WASI that a program
   with arguments and standard streams needs, and real.py makes every other call fail. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "program.h"

#define WASI(name, ...) \
  u32 Z_wasi_snapshot_preview1Z_##name(struct Z_wasi_snapshot_preview1_instance_t *unused, __VA_ARGS__)

enum { BADF = 8, IO = 29, REGULAR_FILE = 4 };

static Z_program_instance_t instance;
static char **words;

static void *at(u32 address) { return Z_programZ_memory(&instance)->data + address; }
static u32 *word_at(u32 address) { return at(address); }

WASI(args_sizes_get, u32 count, u32 bytes) {
  *word_at(count) = *word_at(bytes) = 0;
  for (char **word = words; *word; word++) ++*word_at(count), *word_at(bytes) += strlen(*word) + 1;
  return 0;
}

WASI(args_get, u32 list, u32 text) {
  for (char **word = words; *word; text += strlen(*word++) + 1, list += 4) strcpy(at(*word_at(list) = text), *word);
  return 0;
}

WASI(environ_sizes_get, u32 count, u32 bytes) { return *word_at(count) = *word_at(bytes) = 0; }
WASI(environ_get, u32 list, u32 text) { return 0; }
WASI(fd_prestat_get, u32 descriptor, u32 result) { return BADF; }
WASI(fd_close, u32 descriptor) { return 0; }

WASI(fd_fdstat_get, u32 descriptor, u32 result) {
  *(u8 *)memset(at(result), 0, 24) = REGULAR_FILE;
  return 0;
}

WASI(clock_time_get, u32 clock, u64 precision, u32 result) {
  struct timespec now;
  clock_gettime(clock ? CLOCK_MONOTONIC : CLOCK_REALTIME, &now);
  *(u64 *)at(result) = now.tv_sec * 1000000000ull + now.tv_nsec;
  return 0;
}

static u32 transfer(int writes, u32 descriptor, u32 ranges, u32 count, u32 result) {
  for (*word_at(result) = 0; count > 0; count--, ranges += 8) {
    void *start = at(*word_at(ranges));
    ssize_t length = *word_at(ranges + 4);
    ssize_t done = writes ? write(descriptor, start, length) : read(descriptor, start, length);
    if (done < 0) return IO;
    *word_at(result) += done;
    if (done < length) break;
  }
  return 0;
}

WASI(fd_read, u32 descriptor, u32 ranges, u32 count, u32 result) {
  return transfer(0, descriptor, ranges, count, result);
}

WASI(fd_write, u32 descriptor, u32 ranges, u32 count, u32 result) {
  return transfer(1, descriptor, ranges, count, result);
}

void Z_wasi_snapshot_preview1Z_proc_exit(struct Z_wasi_snapshot_preview1_instance_t *unused, u32 status) {
  exit(status);
}

int main(int count, char **given) {
  words = given;
  wasm_rt_init();
  Z_program_init_module();
  Z_program_instantiate(&instance, NULL);
  Z_programZ__start(&instance);
}
