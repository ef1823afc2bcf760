"""The two ways a call can fail. Each message names the cause and the remedy."""


class InputError(ValueError):
    """A file or an option cannot be used as given."""


class SolveError(RuntimeError):
    """An integration failed, so there are no numbers to return."""


def diverged() -> SolveError:
    return SolveError("the run diverges, or its rule gives NaN, so there are no numbers to return")
