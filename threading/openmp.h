#pragma once

namespace bfblas {

// Whether this thread is inside a parallel region of any OpenMP runtime, whenever and however that was loaded.
bool in_openmp_region();

// The same without a lock, for the runtimes that in_openmp_region() has seen.
bool in_known_openmp_region();

}  // namespace bfblas
