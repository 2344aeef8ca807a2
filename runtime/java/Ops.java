// The ops that Java has no operator for.

abstract class Ops extends Prelude {

  static long toIndex(double x) {
    return Math.abs(x) < 0x1p63 ? (long) x : Long.MIN_VALUE;
  }
}
