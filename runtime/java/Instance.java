// The ways into an instance of a library, and out of it to its imports.

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

abstract class Instance extends Host {

  /** It reads nothing ahead, which would take it from its host. */
  void connect(InputStream in, OutputStream out, OutputStream err) {
    input = new byte[1];
    stdin = in;
    stdout = out;
    stderr = err;
  }

  /** What an import has thrown last, which is no trap whatever its class. */
  RuntimeException foreign;

  RuntimeException leaving(Throwable cause) {
    return cause == foreign ? foreign : ending(cause);
  }

  static ByteBuffer lend(Elements array) {
    return ByteBuffer.wrap(array.u8, 0, array.length).slice().order(ByteOrder.LITTLE_ENDIAN);
  }

  void closeFiles() {
    try {
      for (Place place : opened.values()) place.close();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
