/** A call could not go on. The message is {@code trap: REASON}, or {@code exit N} if it asked to end. */
public final class Trap extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** That with which a program would end. */
  public final int status;

  Trap(String message, int status) {
    super(message);
    this.status = status;
  }
}
