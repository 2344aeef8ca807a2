// Arrays. One that grows has room to spare after its end, so its length is kept beside it and checked by us.

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Objects;

abstract class Storage extends Ops {

  static final class Elements {
    /** Java's arrays end a little short of 2^31 elements. */
    static final int MOST = Integer.MAX_VALUE - 15;

    /** The one of these that has its type is {@code data} again, which saves a cast at each access. */
    byte[] u8;
    short[] i16;
    int[] i32;
    long[] i64;
    float[] f32;
    double[] f64;
    Object data;
    int length;
    final int most;

    Elements(Class<?> type, int length, long most) {
      this.length = length;
      this.most = (int) Math.min(most, MOST);
      hold(Array.newInstance(type, length));
    }

    void hold(Object room) {
      data = room;
      if (room instanceof byte[] own) u8 = own;
      if (room instanceof short[] own) i16 = own;
      if (room instanceof int[] own) i32 = own;
      if (room instanceof long[] own) i64 = own;
      if (room instanceof float[] own) f32 = own;
      if (room instanceof double[] own) f64 = own;
    }

    int at(int index) {
      return Objects.checkIndex(index, length);
    }

    int at(long index) {
      return (int) Objects.checkIndex(index, length);
    }

    /** Gives {@code at}, if that many elements from there on are in range. */
    int range(long at, long count) {
      return (int) Objects.checkFromIndexSize(at, count, length);
    }

    boolean makeRoom(long wanted) {
      try {
        Object room = Array.newInstance(data.getClass().getComponentType(), (int) wanted);
        System.arraycopy(data, 0, room, 0, length);
        hold(room);
        return true;
      } catch (OutOfMemoryError error) {
        return false;
      }
    }

    long grow(long count) {
      if (count < 0 || count > most - length) return -1;
      long wanted = length + count;
      long room = Array.getLength(data);
      if (wanted > room && !makeRoom(Math.min(Math.max(wanted, 2 * room), most)) && !makeRoom(wanted)) return -1;
      length = (int) wanted;
      return wanted - count;
    }

    void copy(long at, Elements from, long start, long count) {
      System.arraycopy(from.data, from.range(start, count), data, range(at, count), (int) count);
    }
  }

  /** Writes initial bytes. */
  static void put(Elements array, int at, String text) {
    ByteBuffer bytes = ByteBuffer.wrap(bytesOf(text)).order(ByteOrder.LITTLE_ENDIAN);
    if (array.u8 != null) bytes.get(array.u8, at, text.length());
    if (array.i16 != null) bytes.asShortBuffer().get(array.i16, at / 2, text.length() / 2);
    if (array.i32 != null) bytes.asIntBuffer().get(array.i32, at / 4, text.length() / 4);
    if (array.i64 != null) bytes.asLongBuffer().get(array.i64, at / 8, text.length() / 8);
    if (array.f32 != null) bytes.asFloatBuffer().get(array.f32, at / 4, text.length() / 4);
    if (array.f64 != null) bytes.asDoubleBuffer().get(array.f64, at / 8, text.length() / 8);
  }

  static void fill(Elements array, long at, byte value, long count) {
    Arrays.fill(array.u8, array.range(at, count), (int) (at + count), value);
  }
  static void fill(Elements array, long at, short value, long count) {
    Arrays.fill(array.i16, array.range(at, count), (int) (at + count), value);
  }
  static void fill(Elements array, long at, int value, long count) {
    Arrays.fill(array.i32, array.range(at, count), (int) (at + count), value);
  }
  static void fill(Elements array, long at, long value, long count) {
    Arrays.fill(array.i64, array.range(at, count), (int) (at + count), value);
  }
  static void fill(Elements array, long at, float value, long count) {
    Arrays.fill(array.f32, array.range(at, count), (int) (at + count), value);
  }
  static void fill(Elements array, long at, double value, long count) {
    Arrays.fill(array.f64, array.range(at, count), (int) (at + count), value);
  }

  /** An index or a key as an {@code int}. One that does not fit becomes the least, which is out of every range. */
  static int shorten(long value) {
    return value == (int) value ? (int) value : Integer.MIN_VALUE;
  }

  /** Where so many bytes start, if they are all in range. */
  static int place(Elements array, int at, int offset, int size) {
    if (at < 0 || at > array.length - offset - size) throw new IndexOutOfBoundsException();
    return at + offset;
  }

  static byte loadI8(Elements array, int at, int offset) {
    return array.u8[place(array, at, offset, 1)];
  }

  static void storeI8(Elements array, int at, int offset, byte value) {
    array.u8[place(array, at, offset, 1)] = value;
  }

  /** HotSpot inlines only so much into a method, and a view takes far more of that than two bytes do. */
  static short loadI16(Elements array, int at, int offset) {
    byte[] bytes = array.u8;
    int first = place(array, at, offset, 2);
    return (short) (bytes[first + 1] << 8 | bytes[first] & 255);
  }

  static void storeI16(Elements array, int at, int offset, short value) {
    byte[] bytes = array.u8;
    int first = place(array, at, offset, 2);
    bytes[first + 1] = (byte) (value >> 8);
    bytes[first] = (byte) value;
  }

  static VarHandle view(Class<?> type) {
    return MethodHandles.byteArrayViewVarHandle(type, ByteOrder.LITTLE_ENDIAN);
  }

  static final VarHandle I32 = view(int[].class);

  static final VarHandle I64 = view(long[].class);

  static final VarHandle F32 = view(float[].class);

  static final VarHandle F64 = view(double[].class);

  static int loadI32(Elements array, int at, int offset) {
    return (int) I32.get(array.u8, place(array, at, offset, 4));
  }

  static void storeI32(Elements array, int at, int offset, int value) {
    I32.set(array.u8, place(array, at, offset, 4), value);
  }

  static long loadI64(Elements array, int at, int offset) {
    return (long) I64.get(array.u8, place(array, at, offset, 8));
  }

  static void storeI64(Elements array, int at, int offset, long value) {
    I64.set(array.u8, place(array, at, offset, 8), value);
  }

  static float loadF32(Elements array, int at, int offset) {
    return (float) F32.get(array.u8, place(array, at, offset, 4));
  }

  static void storeF32(Elements array, int at, int offset, float value) {
    F32.set(array.u8, place(array, at, offset, 4), value);
  }

  static double loadF64(Elements array, int at, int offset) {
    return (double) F64.get(array.u8, place(array, at, offset, 8));
  }

  static void storeF64(Elements array, int at, int offset, double value) {
    F64.set(array.u8, place(array, at, offset, 8), value);
  }
}
