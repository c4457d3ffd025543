"""The one kind of error that people are meant to read."""


class UserError(Exception):
    """A fault whose message names the cause and the remedy. It is shown without a traceback."""
