# Tests of the installed library.
