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
      : next_(reinterpret_cast<Index>(upcoming.data)),
        last_(next_ + (upcoming.row_bytes > kSpan ? upcoming.row_bytes - kSpan : 0)),
        row_span_(last_ - next_),
        rows_(upcoming.rows),
        stride_(upcoming.stride),
        burst_groups_(ceil_div(rows_ * (ceil_div(row_span_, kGroupBytes) + 1), bursts)) {}

  BFBLAS_INLINE void burst() {
    if (rows_ == 0) return;
    Index next = next_, last = last_;
    for (Index groups = burst_groups_; groups > 0; --groups) {
      if (next < last) [[likely]] {
        fetch_group(next);
        next += kGroupBytes;
        continue;
      }
      fetch_group(last);
      if (--rows_ == 0) break;
      last_ = last += stride_;
      next = last - row_span_;
    }
    next_ = next;
  }

 private:
  // Lines go four at a time, to keep the bookkeeping small. A row's last group ends at its last byte.
  static constexpr Index kGroupBytes = 4 * kCacheLine;
  static constexpr Index kSpan = kGroupBytes - kCacheLine + 1;

  static BFBLAS_INLINE void fetch_group(Index address) {
    BFBLAS_UNROLL
    for (Index offset = 0; offset < kGroupBytes; offset += kCacheLine) {
      // Into L2: L1 is busy with this block.
      __builtin_prefetch(reinterpret_cast<const void*>(address + offset), 0, 2);  // NOLINT(performance-no-int-to-ptr)
    }
  }

  Index next_, last_, row_span_;  // addresses, as numbers because they may lie outside the operand
  Index rows_, stride_, burst_groups_;
};

}  // namespace
}  // namespace bfblas
