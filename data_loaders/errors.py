"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file, option or folder that cannot be used. The message names the place, the cause and the remedy."""
