// How tiles prefetch.
#pragma once

#include "kernels/generic/scalar.h"

namespace bfblas {
namespace {

class Lookahead {
 public:
  // Spreads what is upcoming over the block's tiles, each of which calls burst() every burst_steps() of its steps.
  static BFBLAS_INLINE Lookahead over(const Block& block, Index tile_rows, Index tiles, Index steps) {
    const Upcoming& upcoming = block.upcoming;
    Lookahead result{};
    result.row_span_ = upcoming.row_bytes > kSpan ? upcoming.row_bytes - kSpan : 0;
    result.next_ = reinterpret_cast<Index>(upcoming.data);
    result.last_ = result.next_ + result.row_span_;
    result.rows_ = upcoming.rows;
    result.stride_ = upcoming.stride;
    if (block.k <= 256) {
      // A short tile ends before its own part of C could arrive, so it asks for a later tile's: one to the right where
      // C is wide, and otherwise one about a page further down.
      const Index rows_down = round_up(ceil_div(1024, block.n), tile_rows);
      result.c_distance_ = block.n >= 896 ? 768 : 4 * rows_down * block.ldc;
    }
    if (upcoming.rows == 0) return result;
    // Each burst interrupts the tile, so there are as few as the queue of misses allows.
    const Index tile_fetches = ceil_div(upcoming.rows * (ceil_div(result.row_span_, kFetchBytes) + 1), tiles);
    result.burst_steps_ = round_up(ceil_div(steps, ceil_div(tile_fetches, 3)), 4);
    result.burst_fetches_ = ceil_div(tile_fetches, ceil_div(steps, result.burst_steps_));
    return result;
  }

  // For B in place across K. Tiles prefetch along its rows, and near their end, the start of the next block's rows.
  // About the same number of bytes is in flight however many rows there are.
  static BFBLAS_INLINE Lookahead across(const Block& block) {
    constexpr Index kBytesInFlight = 16 << 10, kNearest = 256, kFurthest = 1024;
    const Index row_bytes = 2 * block.n;
    const Index distance = lesser(kFurthest, block.k * kNearest > kBytesInFlight ? kNearest : kBytesInFlight / block.k);
    const bool narrow = row_bytes <= distance;
    Lookahead result{};
    result.along_ = distance;
    result.turn_ = static_cast<const char*>(block.b) + (narrow ? 0 : row_bytes - distance);
    result.down_ = narrow ? lesser<Index>(kBytesInFlight / 2 / row_bytes, 64) * block.b_stride
                          : block.k * block.b_stride + distance - row_bytes;
    return result;
  }

  // For weights that a single row of tiles reads, which prefetches its own panels.
  static BFBLAS_INLINE Lookahead along_panels() {
    Lookahead result{};
    result.bytes_in_flight_ = 12 << 10;
    return result;
  }

  BFBLAS_INLINE Index bytes_in_flight() const { return bytes_in_flight_; }
  BFBLAS_INLINE Index burst_steps() const { return burst_steps_; }
  BFBLAS_INLINE Index c_distance() const { return c_distance_; }
  BFBLAS_INLINE bool has_upcoming() const { return rows_ > 0; }

  // How far ahead of its own loads the tile at `b` prefetches.
  BFBLAS_INLINE Index distance_at(const char* b) const { return b < turn_ ? along_ : down_; }

  BFBLAS_INLINE void burst() {
    Index next = next_, last = last_;
    for (Index fetches = burst_fetches_; fetches > 0; --fetches) {
      if (next < last) [[likely]] {
        fetch(next);
        next += kFetchBytes;
        continue;
      }
      fetch(last);
      if (--rows_ == 0) break;
      last_ = last += stride_;
      next = last - row_span_;
    }
    next_ = next;
  }

 private:
  // Lines go four at a time, to keep the bookkeeping small. A row's last fetch ends at its last byte.
  static constexpr Index kFetchBytes = 4 * kCacheLine;
  static constexpr Index kSpan = kFetchBytes - kCacheLine + 1;

  static BFBLAS_INLINE void fetch(Index address) {
    BFBLAS_UNROLL
    for (Index offset = 0; offset < kFetchBytes; offset += kCacheLine) prefetch(nullptr, address + offset);
  }

  Index next_, last_, row_span_;  // addresses, as numbers because they may lie outside the operand
  Index rows_, stride_, burst_fetches_, burst_steps_, c_distance_, bytes_in_flight_;
  const char* turn_;
  Index along_, down_;
};

}  // namespace
}  // namespace bfblas
