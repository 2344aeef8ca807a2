#include <pthread.h>
#include <stdio.h>

#include "m.h"
#include "m.h"

static const char *twice(void *context, int32_t x, float half, int64_t *result) {
  int32_t count;
  if (x == 0) return "no zeros";
  if (x == 1) return m_call_forever(*(m_instance **)context);
  m_call_next(*(m_instance **)context, &count);
  *result = (int64_t)(x / half) * 100 + count;
  return NULL;
}

static void *count_alone(void *unused) {
  m_instance *own;
  m_imports imports = {&own, twice};
  int32_t count = 0;
  m_instance_new(&own, &imports);
  for (int i = 0; i < 100000; i++) m_call_next(own, &count);
  const char *reason = m_call_forever(own);
  int is_right = count == 100010 && reason && *reason == 's';
  m_instance_free(own);
  return is_right ? unused : NULL;
}

int main(void) {
  m_instance *a, *b;
  m_imports of_a = {.context = &a, .env_twice = twice}, of_b = {&b, twice}, none = {0};
  printf("%s\n", m_instance_new(&a, &none));
  m_instance_free(a);
  if (m_instance_new(&a, &of_a) || m_instance_new(&b, &of_b)) return 1;

  int32_t x, y;
  int64_t wide;
  float narrow;
  double answer;
  size_t size;
  m_call_next(a, &x), m_call_next(a, &x), m_call_next(b, &y), m_call_answer(a, &answer);
  printf("%d %d %g\n", x, y, answer);
  printf("%s\n", m_call_poke_then_trap(a));
  uint8_t *memory = m_bytes_memory(a, &size);
  printf("%s %s %d\n", memory + 8, m_bytes_memory(b, NULL) + 8, memory[65532]);
  m_call_malloc(a, 99, &x), m_call_malloc(a, 1, &y), m_bytes_memory(a, &size);
  printf("%d %d %zu\n", x, y, size);
  memory[size - 1] = 254;
  m_call_peek(a, (int32_t)size - 1, &x);
  printf("%d %s\n", x, m_call_peek(b, 65536, &y));
  m_call_ask(b, -4, &wide);
  printf("%lld %s\n", (long long)wide, m_call_ask(b, 0, &wide));
  printf("%s\n", m_call_ask(b, 1, &wide));
  m_call_split(a, -5, &x, &narrow, &wide);
  printf("%d %g %lld\n", x, narrow, (long long)wide);
  m_call_a____________(a, &x);
  printf("%s %d\n", m_call_quit(a), x);
  m_instance_free(a), m_instance_free(b);

  /* Linux gives a process 65,530 mappings, and each instance takes two. */
  for (int i = 0; i < 35000; i++) {
    if (m_instance_new(&a, &of_a)) return 2;
    m_instance_free(a);
  }

  pthread_t threads[2];
  pthread_attr_t small;
  void *results[2];
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 128 << 10);
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], i ? &small : NULL, count_alone, &small);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], &results[i]);
  return !(results[0] && results[1]);
}
