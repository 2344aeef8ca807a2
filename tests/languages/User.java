import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.stream.Collectors;

final class User implements M.Imports {
  final M own = new M(this);

  @Override
  public long envTwice(int x, float half) {
    if (x == 0) throw new IllegalArgumentException("no zeros");
    if (x == 1) own.forever();
    if (x == 2) throw new IndexOutOfBoundsException("the import's own");
    return (long) (x / half * 100) + own.next();
  }

  static String reason(Runnable call) {
    try {
      call.run();
      return "it returned";
    } catch (RuntimeException error) {
      return error instanceof M.Trap ? error.getMessage().replace("trap: ", "") : error.getMessage();
    }
  }

  static void say(Object... values) {
    System.out.println(Arrays.stream(values).map(String::valueOf).collect(Collectors.joining(" ")));
  }

  static CharSequence text(M instance) {
    return StandardCharsets.UTF_8.decode(instance.memory().slice(8, 5));
  }

  public static void main(String[] arguments) {
    M a = new User().own;
    M b = new User().own;
    a.next();
    say(a.next(), b.next(), a.answer());
    say(reason(a::pokeThenTrap));
    say(text(a), text(b), a.memory().get(65532));
    say(a.malloc(99), a.malloc(1), a.memory().capacity());
    a.memory().put(6553599, (byte) 254);
    say(a.peek(6553599), reason(() -> b.peek(65536)));
    say(b.ask(-4), reason(() -> b.ask(0)));
    say(reason(() -> b.ask(1)));
    M.IntFloatLong parts = a.split(-5);
    say(parts.r0(), parts.r1(), parts.r2());
    say(reason(a::quit), a.a());
    say(reason(() -> b.ask(2)));
  }
}
