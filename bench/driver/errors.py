"""Failures that are shown as one line."""


class BenchError(Exception):
    """A bad argument, a missing tool, a dead worker or a wrong result."""


class CallError(BenchError):
    """A library crashed, hung or gave a wrong result. That ends the run, unless the library is a peer."""
