// Rows of bf16 or fp32 values in the tensors of a transformer, and the steps between its products that work on them.
#pragma once

#include <cstring>

#include "bfblas.h"
#include "lib/driver.h"

namespace bfblas {

constexpr Index bytes_of(bfblas_type type) { return type == BFBLAS_F32 ? 4 : 2; }

inline char* row_of(const bfblas_heads& tensor, Index element_bytes, Index batch, Index head, Index row) {
  return static_cast<char*>(tensor.data) +
         element_bytes * (batch * tensor.batch_stride + head * tensor.head_stride + row * tensor.row_stride);
}

// The values as floats: where they lie, or in `buffer`.
inline const float* read_floats(const Backend& backend, bfblas_type type, const char* from, Index n, float* buffer) {
  if (type == BFBLAS_F32) return reinterpret_cast<const float*>(from);
  backend.vectors.to_float(reinterpret_cast<const bf16*>(from), buffer, n);
  return buffer;
}

inline void write_floats(const Backend& backend, bfblas_type type, const float* values, Index n, char* to) {
  if (type == BFBLAS_F32) {
    std::memcpy(to, values, 4 * n);
  } else {
    backend.vectors.from_float(values, reinterpret_cast<bf16*>(to), n);
  }
}

// These are the public functions, once their arguments have been checked.
Shared attend(const bfblas_attention_arguments& given, const Settings& settings);
Shared rms_norm(bfblas_type type, Index m, Index n, const void* x, Index ldx, const void* weight, float epsilon,
                void* y, Index ldy, const Settings& settings);

}  // namespace bfblas
