#include <stdio.h>
static double ack(double m, double n) { return m < 1 ? n + 1 : n < 1 ? ack(m - 1, 1) : ack(m - 1, ack(m, n - 1)); }
int main(void) { printf("Evaluated to %f\n", ack(3, 9) + ack(3, 8) + ack(2, 2000)); }
