#include <math.h>
#include <stdio.h>
static double wave(double x) { return sin(x) * exp(0 - x * 0.001) + cos(2 * x); }
static double integral(double from, double to, double steps) {
  double h = (to - from) / steps, sum = 0;
  for (double i = 0; i < steps; i++) {
    double x = from + i * h;
    sum = sum + wave(x) + 4 * wave(x + h / 2) + wave(x + h);
  }
  return sum * h / 6;
}
int main(void) { printf("Evaluated to %f\n", integral(0, 100, 800000)); }
