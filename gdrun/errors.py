"""The errors that gdrun raises on purpose."""


class InputError(ValueError):
    """Bad input. The message names the cause and the fix."""


class ClusterError(RuntimeError):
    """A cluster could not be reached, had no workers, or was lost."""
