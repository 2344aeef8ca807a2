#include <stdio.h>
int main(void) {
  double sum = 0, sign = 1;
  for (double k = 0; k < 50000000; k++) sum += sign / (2 * k + 1), sign = -sign;
  printf("Evaluated to %f\n", 4 * sum);
}
