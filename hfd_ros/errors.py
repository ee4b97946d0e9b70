"""The one exception that reaches users."""


class HfdError(Exception):
    """Bad input or an unusable environment. The message names the value found and the cure."""
