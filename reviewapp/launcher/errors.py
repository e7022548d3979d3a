"""The one error that the command line reports without a traceback."""


class LaunchError(Exception):
    """Something stops Reviewapp from starting. The message says what to do about it."""
