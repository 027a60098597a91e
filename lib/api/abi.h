// The exported names. Each routine is written once, and a macro stamps out its CBLAS and Fortran forms for each width
// of integer.
#pragma once

#include <bit>
#include <cstdint>

#include "bfblas.h"
#include "kernels/backend.h"

#define BFBLAS_EXPORT extern "C" __attribute__((visibility("default")))

// DEFINE takes the integer type, the CBLAS name, the Fortran name and whatever follows.
#define BFBLAS_FOR_BOTH_WIDTHS(DEFINE, name, ...)               \
  DEFINE(int, cblas_##name, name##_ __VA_OPT__(, ) __VA_ARGS__) \
  DEFINE(std::int64_t, cblas_##name##64_, name##_64_ __VA_OPT__(, ) __VA_ARGS__)

namespace bfblas {

// alpha and beta have the type of the result.
inline float scalar_value(float value) { return value; }
inline float scalar_value(bf16 value) { return std::bit_cast<float>(std::uint32_t{value} << 16); }

template <class T>
constexpr Type kTypeOf = sizeof(T) == 2 ? Type::kBf16 : Type::kF32;

inline bool is_type(bfblas_type type) { return type == BFBLAS_BF16 || type == BFBLAS_F32; }

// A vector with a negative increment starts from its far end.
template <class T>
T* first_element(T* vector, Index n, Index increment) {
  return increment < 0 ? vector - (n - 1) * increment : vector;
}

}  // namespace bfblas
