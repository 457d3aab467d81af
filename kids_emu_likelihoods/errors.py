"""The error for everything that the user can put right."""


class InputError(Exception):
    """The user's input is at fault, and the message names the cause and the remedy."""
