// CTest starts one process for each test: most of them change the process for good, or need it fresh.
#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // BFBLAS_BACKEND stays in an ordinary build, so that the tests can be run on any backend.
  for (const char* name : {"BFBLAS_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT",
                           "MKL_NUM_THREADS", "GOTO_NUM_THREADS", "BFBLAS_THREADING", "OMP_DYNAMIC", "OMP_PROC_BIND",
                           "OMP_PLACES", "BFBLAS_BLOCKS", "BFBLAS_VERBOSE"}) {
    unsetenv(name);
  }
  if (BFBLAS_SLOWDOWN > 1) setenv("BFBLAS_BACKEND", "portable", 1);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
