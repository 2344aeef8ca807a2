#include <math.h>
#include <stdio.h>
static double root(double x) {
  for (double guess = x, better;; guess = better) {
    better = (2 * guess + x / (guess * guess)) / 3;
    if (fabs(better - guess) < 0.000001) return better;
  }
}
int main(void) {
  double sum = 0;
  for (double x = 1; x <= 300000; x++) sum += root(x);
  printf("Evaluated to %f\n", sum);
}
