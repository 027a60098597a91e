// Spreads the prefetching of what comes next over the arithmetic of a block.
#pragma once

#include "kernels/generic/vector.h"

namespace bfblas {
namespace {

class Prefetcher {
 public:
  Prefetcher() = default;

  // The caller will call burst() about `bursts` times.
  Prefetcher(const Upcoming& upcoming, Index bursts)
      : row_(reinterpret_cast<std::uintptr_t>(upcoming.data)),
        next_(row_ & -kCacheLine),
        rows_(upcoming.rows),
        row_bytes_(upcoming.row_bytes),
        stride_(upcoming.stride),
        burst_lines_(ceil_div(rows_ * (row_bytes_ / kCacheLine + 1), bursts)) {}

  BFBLAS_INLINE void burst() {
    for (Index lines = burst_lines_; lines > 0 && rows_ > 0; --lines) {
      // Into L2: L1 is busy with this block.
      __builtin_prefetch(reinterpret_cast<const void*>(next_), 0, 2);  // NOLINT(performance-no-int-to-ptr)
      next_ += kCacheLine;
      if (next_ >= row_ + row_bytes_) {
        row_ += stride_;
        next_ = row_ & -kCacheLine;
        --rows_;
      }
    }
  }

 private:
  std::uintptr_t row_, next_;
  Index rows_, row_bytes_, stride_, burst_lines_;
};

}  // namespace
}  // namespace bfblas
