// The prelude of the Java target is the members of this class, then those of Ops, Storage, Host, and Code or
// Instance. They become members of one class, which gets only the paragraphs whose names it needs.

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.locks.LockSupport;

abstract class Prelude {

  InputStream stdin;
  OutputStream stdout;
  OutputStream stderr;

  final byte[] output = new byte[8192];
  int printed;

  /** A terminal gets each line at once. Otherwise this is no byte. */
  int flushAt = -1;

  byte[] input;
  int taken;
  int held;
  boolean hasEnded;

  /** A string of ours has one byte in each character. */
  static byte[] bytesOf(String text) {
    return text.getBytes(StandardCharsets.ISO_8859_1);
  }

  static Trap trap(String reason) {
    return new Trap("trap: " + new String(bytesOf(reason), StandardCharsets.UTF_8), 70);
  }

  static Trap exit(long status) {
    return new Trap("exit " + (status & 255), (int) status & 255);
  }

  /** What an error of the program's stands for. Java checks indices, divisors and the stack itself. */
  static RuntimeException ending(Throwable cause) {
    if (cause instanceof IndexOutOfBoundsException) return trap("index out of range");
    if (cause instanceof ArithmeticException) return trap("division by zero");
    if (cause instanceof StackOverflowError) return trap("stack overflow");
    return (RuntimeException) cause;
  }

  synchronized void flush() {
    if (printed == 0) return;
    try {
      stdout.write(output, 0, printed);
      stdout.flush();
      printed = 0;
    } catch (IOException error) {
      printed = 0;
      throw new UncheckedIOException("cannot write the output: " + error.getMessage(), error);
    }
  }

  void putc(long value) {
    if (printed == output.length) flush();
    output[printed] = (byte) value;
    printed++;
    if ((value & 255) == flushAt) flush();
  }

  void puts(String text) {
    for (int at = 0; at < text.length(); at++) putc(text.charAt(at));
  }

  void putf(double value) {
    if (value < 0 || 1 / value < 0) putc('-');
    if (!Double.isFinite(value)) puts(Double.isNaN(value) ? "nan" : "inf");
    else puts(new BigDecimal(Math.abs(value)).setScale(6, RoundingMode.HALF_EVEN).toPlainString());
  }

  /** Waits for a stream that is not ready. */
  static void pause() {
    LockSupport.parkNanos(1_000_000);
  }

  void refill() {
    // Whoever types the input should first see the question.
    flush();
    try {
      int count = stdin.read(input);
      taken = 0;
      held = Math.max(count, 0);
      hasEnded = count < 0;
    } catch (IOException error) {
      if ("Resource temporarily unavailable".equals(error.getMessage())) pause();
      else throw new UncheckedIOException("cannot read the input: " + error.getMessage(), error);
    }
  }

  long getc() {
    while (taken == held) {
      if (hasEnded) return -1;
      refill();
    }
    return input[taken++] & 255;
  }
}
