// What the host calls need of a platform, as kir/library/host/system.kir describes it. Java reaches files by name.

import java.io.FileInputStream;
import java.io.IOException;
import java.net.URI;
import java.net.URLDecoder;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.security.SecureRandom;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

abstract class Host extends Storage {

  String[] arguments = {};

  /** A file, or else a folder, whose path has no link in it. Java cannot read and append through one channel. */
  static final class Place {
    FileChannel file;
    FileChannel appender;
    Path folder;
    boolean isRoot;

    void close() throws IOException {
      if (appender != null) appender.close();
      if (file != null) file.close();
    }
  }

  final Map<Long, Place> opened = new HashMap<>();

  interface Attempt {
    long run() throws IOException;
  }

  /** Gives the result, or else WASI's number of the error, negated. Java tells most errors only in words. */
  static long attempt(Attempt attempt) {
    // A channel closes itself for good if its thread has been interrupted.
    boolean isInterrupted = Thread.interrupted();
    try {
      return attempt.run();
    } catch (IOException error) {
      String reason = error instanceof FileSystemException own ? own.getReason() : error.getMessage();
      return -switch (reason == null ? error.getClass().getSimpleName() : reason) {
        case "AccessDeniedException" -> 2;
        case "Resource temporarily unavailable" -> 6;
        case "ClosedChannelException", "Bad file descriptor" -> 8;
        case "Device or resource busy" -> 10;
        case "Disk quota exceeded" -> 19;
        case "FileAlreadyExistsException", "File exists" -> 20;
        case "File too large" -> 22;
        case "Invalid argument" -> 28;
        case "Is a directory" -> 31;
        case "Too many open files" -> 33;
        case "File name too long" -> 37;
        case "NoSuchFileException" -> 44;
        case "No space left on device" -> 51;
        case "NotDirectoryException", "Not a directory" -> 54;
        case "DirectoryNotEmptyException", "Directory not empty" -> 55;
        case "Operation not permitted" -> 63;
        case "Broken pipe" -> 64;
        case "Read-only file system" -> 69;
        case "Illegal seek" -> 70;
        case "Invalid cross-device link" -> 75;
        default -> 29;
      };
    } finally {
      if (isInterrupted) Thread.currentThread().interrupt();
    }
  }

  long adopt(Place place) {
    long descriptor = 3;
    while (opened.putIfAbsent(descriptor, place) != null) descriptor++;
    return descriptor;
  }

  /** A URI keeps the bytes of a name whatever the locale is, and a string does not. */
  static Path fromRoot(Elements array, int at, long length) {
    String escaped = HexFormat.of().withPrefix("%").formatHex(array.u8, at, at + (int) length);
    return Path.of(URI.create("file:///" + escaped.replace("%2f", "/")));
  }

  /** Writes what fits of the path's bytes, and gives their count. */
  static long putPath(Path path, Elements array, int at, long room) {
    String escaped = Path.of("/").resolve(path).toUri().getRawPath().replace("+", "%2B");
    String text = URLDecoder.decode(escaped, StandardCharsets.ISO_8859_1).substring(path.isAbsolute() ? 0 : 1);
    int length = text.endsWith("/") && !path.toString().endsWith("/") ? text.length() - 1 : text.length();
    length = (int) Math.min(length, room);
    System.arraycopy(bytesOf(text), 0, array.u8, at, length);
    return length;
  }

  Path pathOf(long folder, Elements array, int at, long length) {
    return opened.get(folder).folder.resolve(fromRoot(array, at, length).getFileName());
  }

  void system_flush() {
    flush();
  }

  /** A library reads nothing ahead, and so cannot tell. */
  long system_holds_input() {
    return taken < held || input.length == 1 ? 1 : 0;
  }

  void system_trap(Elements array, int at, long count) {
    throw new Trap(new String(array.u8, at, (int) count - 1, StandardCharsets.UTF_8), 70);
  }

  byte[] argument;
  long argumentIndex = -1;

  long system_argument(long index, long at) {
    if (index >= arguments.length) return -1;
    if (index != argumentIndex) argument = arguments[(int) index].getBytes(StandardCharsets.UTF_8);
    argumentIndex = index;
    return at < argument.length ? argument[(int) at] & 255 : 0;
  }

  final long startTime = System.nanoTime();

  long system_clock(long isMonotonic) {
    return isMonotonic == 1 ? System.nanoTime() - startTime : ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now());
  }

  void system_sleep(long time) {
    for (long start = System.nanoTime(), left = time; left > 0; left = time - (System.nanoTime() - start)) {
      LockSupport.parkNanos(left);
    }
  }

  long system_random(Elements array, int at, long count) {
    byte[] bytes = new byte[(int) count];
    new SecureRandom().nextBytes(bytes);
    System.arraycopy(bytes, 0, array.u8, at, bytes.length);
    return count;
  }

  long system_read(long file, Elements array, int at, long count) {
    return attempt(() -> Math.max(opened.get(file).file.read(ByteBuffer.wrap(array.u8, at, (int) count)), 0));
  }

  long system_write(long file, Elements array, int at, long count) {
    return attempt(() -> {
      if (file == 2) {
        stderr.write(array.u8, at, (int) count);
        stderr.flush();
        return count;
      }
      Place place = opened.get(file);
      ByteBuffer bytes = ByteBuffer.wrap(array.u8, at, (int) count);
      if (place.appender == null) return place.file.write(bytes);
      int written = place.appender.write(bytes);
      attempt(() -> place.file.position(place.file.size()).position());
      return written;
    });
  }

  long system_seek(long file, long offset, long from) {
    if (file == 0) return stdin instanceof FileInputStream own ? attempt(own.getChannel()::position) : -70;
    FileChannel channel = opened.get(file).file;
    return attempt(() -> {
      long here = channel.position();
      long position = offset + (from == 0 ? 0 : from == 1 ? here : channel.size());
      return position < 0 ? -28 : channel.position(position).position();
    });
  }

  long system_resize(long file, long size) {
    FileChannel channel = opened.get(file).file;
    return attempt(() -> {
      long position = channel.position();
      if (size > channel.size()) channel.write(ByteBuffer.allocate(1), size - 1);
      channel.truncate(size).position(position);
      return 0;
    });
  }

  long system_sync(long file) {
    return attempt(() -> {
      opened.get(file).file.force(true);
      return 0;
    });
  }

  long system_close(long descriptor) {
    return attempt(() -> {
      opened.remove(descriptor).close();
      return 0;
    });
  }

  /** Java cannot ask the device, but Linux tells its name. The streams of a library are never one. */
  long system_is_terminal(long descriptor) {
    try {
      String name = Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor)).toString();
      return input.length > 1 && (name.startsWith("/dev/pts/") || name.startsWith("/dev/tty")) ? 1 : 0;
    } catch (IOException error) {
      return System.console() != null && input.length > 1 ? 1 : 0;
    }
  }

  long system_open_root(Elements array, int at, long length) {
    if (length == 0) return -44;
    Path given = fromRoot(array, at, length);
    Path path = array.u8[at] == '/' ? given : given.subpath(0, given.getNameCount());
    return attempt(() -> {
      Place place = new Place();
      place.folder = path.toRealPath();
      place.isRoot = true;
      return Files.isDirectory(place.folder) ? adopt(place) : -54;
    });
  }

  long system_enter(long folder, Elements array, int at, long length) {
    Place place = new Place();
    place.folder = pathOf(folder, array, at, length);
    return adopt(place);
  }

  long system_open(long folder, Elements array, int at, long length, long flags) {
    Path path = pathOf(folder, array, at, length);
    Set<OpenOption> options = new HashSet<>(Set.of(LinkOption.NOFOLLOW_LINKS));
    String[] names = {"READ", "WRITE", "CREATE", "CREATE_NEW", "TRUNCATE_EXISTING"};
    for (int bit = 0; bit < names.length; bit++) {
      if ((flags >> bit & 1) != 0) options.add(StandardOpenOption.valueOf(names[bit]));
    }
    return attempt(() -> {
      // Java creates a file only to write it.
      if ((flags & 6) == 4 && ((flags & 8) != 0 || Files.notExists(path))) Files.createFile(path);
      Place place = new Place();
      place.file = FileChannel.open(path, options);
      try {
        if ((flags & 32) != 0) place.appender = FileChannel.open(path, StandardOpenOption.APPEND);
      } catch (IOException error) {
        place.close();
        throw error;
      }
      return adopt(place);
    });
  }

  long system_status(long folder, Elements array, int at, long length, long what) {
    Path path = pathOf(folder, array, at, length);
    return attempt(() -> {
      if (what == 4) return (Long) Files.getAttribute(path, "unix:ino", LinkOption.NOFOLLOW_LINKS) & Long.MAX_VALUE;
      BasicFileAttributes facts = Files.readAttributes(path, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
      if (what == 0) return facts.isDirectory() ? 3 : facts.isRegularFile() ? 4 : facts.isSymbolicLink() ? 7 : 0;
      return what == 1 ? facts.size() : Math.max(facts.lastModifiedTime().to(TimeUnit.NANOSECONDS), 0);
    });
  }

  long system_read_link(long folder, Elements array, int at, long length, Elements text, int textAt, long room) {
    return attempt(() -> putPath(Files.readSymbolicLink(pathOf(folder, array, at, length)), text, textAt, room));
  }

  long system_make_folder(long folder, Elements array, int at, long length) {
    return attempt(() -> {
      Files.createDirectory(pathOf(folder, array, at, length));
      return 0;
    });
  }

  long system_remove(long folder, Elements array, int at, long length, long isFolder) {
    return attempt(() -> {
      Files.delete(pathOf(folder, array, at, length));
      return 0;
    });
  }

  long system_rename(
      long folder, Elements array, int at, long length, long newFolder, Elements newArray, int newAt, long newLength) {
    Path to = pathOf(newFolder, newArray, newAt, newLength);
    return attempt(() -> {
      Files.move(pathOf(folder, array, at, length), to, StandardCopyOption.ATOMIC_MOVE);
      // If one folder lies within another, a link may be in its place now. Then nothing is there any more.
      for (Place place : opened.values()) {
        if (place.isRoot && attempt(() -> place.folder.toRealPath().equals(place.folder) ? 0 : -1) != 0) {
          place.folder = Path.of("/dev/fd/gone");
        }
      }
      return 0;
    });
  }

  final ArrayDeque<Path> listed = new ArrayDeque<>();

  long system_start_list(long folder, Elements array, int at, long length) {
    return attempt(() -> {
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(pathOf(folder, array, at, length))) {
        entries.forEach(entry -> listed.add(entry.getFileName()));
      }
      return 0;
    });
  }

  long system_next_name(Elements array, int at, long room) {
    return listed.isEmpty() ? 0 : putPath(listed.remove(), array, at, room);
  }
}
