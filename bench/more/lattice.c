#include <stdio.h>
static int inside(double x, double y) {
  return x * x + y * y < 250000 || (x > 900 && y < 2000 && !(x * y > 3000000)) || x + y > 9000;
}
int main(void) {
  double found = 0;
  for (double x = 1; x <= 6000; x++)
    for (double y = 1; y <= 6000; y++)
      if (inside(x, y)) found++;
  printf("Evaluated to %f\n", found);
}
