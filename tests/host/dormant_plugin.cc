// Stands for a second, unused copy of LLVM's or Intel's OpenMP runtime, which aborts if a call makes it start.
#include <cstdlib>

extern "C" int __kmpc_global_num_threads(void* /*location*/) { return 0; }
extern "C" int omp_in_parallel() { std::abort(); }

#define BFBLAS_ALSO_ABORTS(name) extern "C" [[gnu::alias("omp_in_parallel")]] int name()
BFBLAS_ALSO_ABORTS(GOMP_parallel);  // NOLINT(readability-identifier-naming): libgomp's name
BFBLAS_ALSO_ABORTS(omp_get_thread_num);
BFBLAS_ALSO_ABORTS(omp_get_max_threads);
BFBLAS_ALSO_ABORTS(omp_get_proc_bind);
BFBLAS_ALSO_ABORTS(omp_get_num_places);
BFBLAS_ALSO_ABORTS(omp_get_place_num_procs);
BFBLAS_ALSO_ABORTS(omp_get_place_proc_ids);
