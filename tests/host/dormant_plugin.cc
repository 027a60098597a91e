// Stands for a second, unused copy of LLVM's or Intel's OpenMP runtime, which aborts if a call makes it start.
#include <cstdlib>

extern "C" int __kmpc_global_num_threads(void* /*location*/) { return 0; }
extern "C" int omp_in_parallel() { std::abort(); }
