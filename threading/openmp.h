#pragma once

namespace bfblas {

// Whether this thread is inside a parallel region of any OpenMP runtime, whenever and however that was loaded.
bool in_openmp_region();

}  // namespace bfblas
