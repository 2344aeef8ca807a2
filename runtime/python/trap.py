class Trap(Exception):
    """A call could not go on. The message is `trap: REASON`, or `exit N` if it asked to end."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, status)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[0])
