// These loops are a small part of a model's arithmetic, so the compiler's vectors for the baseline CPU serve them.
#include <cmath>
#include <numeric>

#include "lib/rows.h"

namespace bfblas {
namespace {

constexpr Index kSpan = 256;
constexpr double kValueNs = 0.25;

float sum_of_squares(const float* values, Index n) {
  constexpr int kSums = 16;
  float sums[kSums] = {};
  Index j = 0;
  for (; j + kSums <= n; j += kSums) {
    for (int i = 0; i < kSums; ++i) sums[i] += values[j + i] * values[j + i];
  }
  for (; j < n; ++j) sums[0] += values[j] * values[j];
  return std::accumulate(sums, sums + kSums, 0.F);
}

}  // namespace

Shared rms_norm(bfblas_type type, Index m, Index n, const void* x, Index ldx, const void* weight, float epsilon,
                void* y, Index ldy, const Settings& settings) {
  const Backend& backend = *settings.backend;
  const Index bytes = bytes_of(type);
  return share_out(m, static_cast<double>(m * n) * kValueNs, settings, [&](Range rows) {
    float values[kSpan], weights[kSpan], results[kSpan];
    for (Index i = rows.first; i < rows.end; ++i) {
      const char* from = static_cast<const char*>(x) + i * ldx * bytes;
      double squares = 0;
      for (const Range span : Steps{{0, n}, kSpan}) {
        squares +=
            sum_of_squares(read_floats(backend, type, from + span.first * bytes, span.size(), values), span.size());
      }
      const auto scale = static_cast<float>(1 / std::sqrt(squares / static_cast<double>(n) + epsilon));
      for (const Range span : Steps{{0, n}, kSpan}) {
        const float* in = read_floats(backend, type, from + span.first * bytes, span.size(), values);
        const float* gains =
            read_floats(backend, type, static_cast<const char*>(weight) + span.first * bytes, span.size(), weights);
        for (Index j = 0; j < span.size(); ++j) results[j] = in[j] * scale * gains[j];
        write_floats(backend, type, results, span.size(), static_cast<char*>(y) + (i * ldy + span.first) * bytes);
      }
    }
  });
}

}  // namespace bfblas
