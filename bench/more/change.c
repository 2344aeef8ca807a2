#include <stdio.h>
static double coin(double kind) { return kind < 2 ? 1 : kind < 3 ? 5 : kind < 4 ? 10 : kind < 5 ? 25 : 50; }
static double ways(double amount, double kinds) {
  if (amount == 0) return 1;
  if (amount < 0 || kinds == 0) return 0;
  return ways(amount, kinds - 1) + ways(amount - coin(kinds), kinds);
}
int main(void) { printf("Evaluated to %f\n", ways(700, 5)); }
