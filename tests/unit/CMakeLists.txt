# Tests of the library's pure functions.
