"""What bad input raises."""


class InputError(ValueError):
    """The input or the usage is wrong. The command would exit 2 with this message."""


class KeywordError(InputError, TypeError):
    """A function has no such keyword."""


class InputWarning(UserWarning):
    """What the command would print as a warning on standard error."""
