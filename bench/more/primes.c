#include <math.h>
#include <stdio.h>
static int has_factor(double n) {
  for (double d = 2; d * d <= n; d++)
    if (fmod(n, d) == 0) return 1;
  return 0;
}
int main(void) {
  double found = 0;
  for (double n = 2; n <= 300000; n++) found += !has_factor(n);
  printf("Evaluated to %f\n", found);
}
