# Tests that run the shared library in a process of its own.
