// Stands for a BLAS or LAPACK that brings its own error handler.
#include <cstddef>
#include <cstdio>

extern "C" void xerbla_(const char* name, const int* number, size_t length) {
  std::fprintf(stderr, "xerbla '%.*s' %d\n", static_cast<int>(length), name, *number);
}
