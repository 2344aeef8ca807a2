// A program's start and its endings. The compiler writes `enter`. There are no lambdas, as the first is slow to make.

import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

final class Code extends Host {
  void enter() {}

  /** Unlike a stream, a channel tells how much a descriptor that does not block has taken. */
  static final class Output extends OutputStream {
    final FileChannel channel;

    Output(FileDescriptor descriptor) {
      channel = new FileOutputStream(descriptor).getChannel();
    }

    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value});
    }

    @Override
    public void write(byte[] bytes, int at, int count) throws IOException {
      for (ByteBuffer rest = ByteBuffer.wrap(bytes, at, count); rest.hasRemaining(); ) {
        if (channel.write(rest) == 0) pause();
      }
    }
  }

  static void finish(String message, int status) {
    System.err.writeBytes(message.getBytes(StandardCharsets.UTF_8));
    System.err.flush();
    Runtime.getRuntime().halt(status);
  }

  /** After a signal, this writes what has been printed, and waits up to a second for somebody to read it. */
  Thread lastWords() {
    CountDownLatch hasSpoken = new CountDownLatch(1);
    Thread writer = new Thread() {
      @Override
      public void run() {
        synchronized (Code.this) {
          try {
            stdout.write(output, 0, printed);
          } catch (IOException error) {
            // The program is ending anyway.
          }
          hasSpoken.countDown();
          while (true) pause();
        }
      }
    };
    return new Thread() {
      @Override
      public void run() {
        writer.start();
        try {
          hasSpoken.await(1, TimeUnit.SECONDS);
        } catch (InterruptedException error) {
          // Then it ends sooner.
        }
      }
    };
  }

  void runToTheEnd() {
    Trap end = exit(0);
    try {
      try {
        enter();
      } catch (Trap | IndexOutOfBoundsException | ArithmeticException | StackOverflowError cause) {
        end = (Trap) ending(cause);
      }
      flush();
    } catch (UncheckedIOException error) {
      boolean isClosed = error.getMessage().matches("cannot write.*(Broken pipe|Connection reset by peer)");
      finish(isClosed ? "" : "error: " + error.getMessage() + "\n", isClosed ? 0 : 1);
    }
    finish(end.getMessage().startsWith("trap") ? end.getMessage() + "\n" : "", end.status);
  }

  static void launch(String[] arguments) {
    Code code;
    try {
      code = new Code();
    } catch (OutOfMemoryError error) {
      finish("error: not enough memory for the program's arrays\n", 1);
      return;
    }
    code.arguments = arguments;
    code.input = new byte[8192];
    code.stdin = new FileInputStream(FileDescriptor.in);
    code.stdout = new Output(FileDescriptor.out);
    code.stderr = new Output(FileDescriptor.err);
    code.flushAt = code.system_is_terminal(1) == 1 ? '\n' : -1;
    Runtime.getRuntime().addShutdownHook(code.lastWords());
    new Thread(null, null, "program", 128 << 20) {
      @Override
      public void run() {
        try {
          code.runToTheEnd();
        } catch (RuntimeException | Error error) {
          finish("error: " + error + "\n", 1);
        }
      }
    }.start();
  }
}
