// Weights that are packed once.
#pragma once

#include <cstddef>

#include "lib/settings.h"
#include "threading/team.h"

struct bfblas_weights {
  const bfblas::Backend* backend;
  bfblas::Index n, k;
  bfblas::Index stride;  // bytes between panels, each of which is all of K for one group of columns
  std::size_t bytes;
  std::byte* panels;
};

namespace bfblas {

// W[j][l] = data[j * n_stride + l * k_stride].
struct WeightsSource {
  Type type;
  const void* data;
  Index n_stride, k_stride;
};

// Null if memory is short.
bfblas_weights* allocate_weights(const Backend& backend, Index n, Index k);
void free_weights(bfblas_weights* weights);

Shared fill_weights(bfblas_weights& weights, const WeightsSource& source, const Settings& settings);

}  // namespace bfblas
