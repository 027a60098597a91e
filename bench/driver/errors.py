"""Failures that are shown as one line."""


class BenchError(Exception):
    """A bad argument, a missing tool, a dead worker or a wrong result."""
