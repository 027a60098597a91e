// Some builds of OpenBLAS give their plain names 64-bit integers. A single integer reads the same at either width, but
// an array of them does not.
#pragma once

namespace bfblas {

// Whether the code at `caller` would, without bfblas, have got `routine` from a BLAS with 64-bit integers.
bool expects_64_bit_integers(const void* caller, const char* routine);

}  // namespace bfblas
