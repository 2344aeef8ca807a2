/* The start of the file that loads an executable's --link libraries. */

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void *or_fail(void *found) {
  if (found) return found;
  fprintf(stderr, "error: cannot load a library: %s\n", dlerror());
  exit(1);
}

/* It comes after the C library in every search but our own, so it replaces nothing. */
static void *load(const char *file) { return or_fail(dlopen(file, RTLD_NOW | RTLD_GLOBAL)); }

__attribute__((unused)) static void *find(void *library, const char *name) {
  return or_fail(dlsym(library, name));
}
