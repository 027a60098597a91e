// Weights that are packed once.
#pragma once

#include <cstddef>

#include "lib/problem.h"
#include "lib/settings.h"

namespace bfblas {

// Some columns of B, which are rows of W, in one layout and with the memory that they own.
struct PackedColumns {
  Range columns;
  Weights weights;
  std::size_t data_bytes, outlier_bytes;
  bool is_mapped;
};

}  // namespace bfblas

// Most columns are in panels. If a last panel would be mostly padding, its columns are single lines instead. Which are
// which depends on n and k alone, and so do the bits of a product.
struct bfblas_weights {
  const bfblas::Backend* backend;
  bfblas::Index n, k;
  bfblas::PackedColumns parts[2];
};

namespace bfblas {

// W[j][l] = data[j * n_stride + l * k_stride].
struct WeightsSource {
  Type type;
  const void* data;
  Index n_stride, k_stride;
};

// Null if memory is short. `shared` gets what it ran on.
bfblas_weights* pack_weights(const WeightsSource& source, Index n, Index k, const Settings& settings, Shared& shared);
void free_weights(bfblas_weights* weights);

Index bytes_held(const bfblas_weights& weights);

// Writes the k values of row j of W, as `type`.
void unpack_row(const bfblas_weights& weights, Index j, Type type, void* to);

}  // namespace bfblas
