"""Errors whose message is meant for the user."""


class RevalueError(Exception):
    """Something went wrong that the message explains in full."""


class InputError(RevalueError, ValueError):
    """A file, row or setting is at fault. The message names it, and the cure."""


class Halted(RevalueError):
    """A health check stopped the run. Raised so that the flow run shows as failed."""
