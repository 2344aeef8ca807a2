#include <math.h>
#include <stdio.h>
static double reverse(double n) {
  double done = 0;
  for (double rest; n >= 1; n = rest) rest = floor(n / 10), done = done * 10 + (n - rest * 10);
  return done;
}
int main(void) {
  double found = 0;
  for (double n = 1; n <= 4000000; n++) found += reverse(n) == n;
  printf("Evaluated to %f\n", found);
}
