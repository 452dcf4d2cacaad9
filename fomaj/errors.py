"""The errors that a user can cause."""


class FomajError(Exception):
    """Bad input, or input past a limit. The message names the cause and the place."""


class LimitError(FomajError):
    """The input is well formed, but needs more than a stated limit allows."""
