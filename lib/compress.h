// Weights in 12 bits, with no bit lost. The high byte of a trained weight, which is its sign and most of its exponent,
// nearly always takes one of 16 values. kernels/backend.h has the format, and kernels/generic/chunks.h reads it.
#pragma once

#include <array>
#include <atomic>
#include <span>

#include "kernels/backend.h"

namespace bfblas {

// How often each high byte occurs.
using HighByteCounts = std::array<Index, 256>;

class Compressor {
 public:
  // Each outlier interrupts a kernel. With more than one in this many values, plain weights are the faster.
  static constexpr Index kValuesPerOutlier = 400;

  Compressor(const HighByteCounts& sample, int vector_bytes);

  bool suits_the_sample() const { return suits_; }
  const std::array<std::uint8_t, 16>& high_bytes() const { return high_bytes_; }

  // A positive, finite value that is no outlier, to pad with.
  bf16 filler() const { return filler_; }

  void keep_outliers_in(std::span<Weights::Outlier> room) { room_ = room; }

  // Writes whole chunks at `offset` bytes into `data`. Threads may do so at once.
  void compress(const bf16* values, Index count, char* data, Index offset);

  bool has_overflowed() const { return outliers_ > std::ssize(room_); }

  // Puts them in order.
  std::span<Weights::Outlier> sorted_outliers();

 private:
  static constexpr std::uint8_t kOutlier = 16;

  std::array<std::uint8_t, 16> high_bytes_{};
  std::array<std::uint8_t, 256> index_of_{};
  int vector_bytes_;
  bool suits_;
  bf16 filler_;
  std::span<Weights::Outlier> room_;
  std::atomic<Index> outliers_ = 0;
};

}  // namespace bfblas
