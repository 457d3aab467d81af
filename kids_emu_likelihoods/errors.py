"""The error for everything that the user can put right."""


class InputError(Exception):
    """Bad input. The message names the cause and the remedy."""
