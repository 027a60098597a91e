// Reads packed weights a chunk at a time. backend.h describes them, and lib/compress.cc writes them.
#pragma once

#include "kernels/generic/convert.h"

namespace bfblas {
namespace {

template <class Isa>
using Bytes = Vector<std::uint8_t, sizeof(typename Isa::Floats)>;
template <class Isa>
constexpr int kChunkValues = 2 * sizeof(typename Isa::Floats);
template <class Isa, bool Compressed>
constexpr int kChunkBytes = (Compressed ? 3 : 4) * sizeof(typename Isa::Floats);

// A walk along one panel's outliers. Few chunks have any, so the others pay only for one comparison.
class OutlierCursor {
 public:
  BFBLAS_INLINE void seek(const Weights& weights, const char* panel) {
    start_ = panel - weights.data;
    next_ = weights.outliers + weights.first_outlier[start_ / Weights::kIndexedBytes];
    while (static_cast<Index>(next_->chunk) < start_) ++next_;
    due_ = next_->chunk - start_;
  }

  // `offset` is that of the chunk, from where the walk began.
  template <class B>
  BFBLAS_INLINE void patch(Index offset, B (&high)[2]) {
    while (__builtin_expect(offset == due_, 0)) {
      const std::uint8_t lane = next_->lane, high_byte = next_->high_byte;
      high[0] = iota<B>() == lane ? high_byte : high[0];
      high[1] = iota<B>() == static_cast<std::uint8_t>(lane - sizeof(B)) ? high_byte : high[1];
      due_ = (++next_)->chunk - start_;
    }
  }

 private:
  const Weights::Outlier* next_;
  Index start_, due_;
};

template <class Isa>
BFBLAS_INLINE Bytes<Isa> high_byte_table(const Weights& weights) {
  return Isa::in_every_lane(load<Vector<std::uint8_t, 16>>(weights.high_bytes));
}

template <class Isa, bool Compressed>
BFBLAS_INLINE void read_chunk(const char* chunk, Bytes<Isa> table, OutlierCursor& outliers, Index offset,
                              Words<Isa> (&vectors)[4]) {
  using B = Bytes<Isa>;
  if constexpr (Compressed) {
    const auto indices = load<B>(chunk);
    B high[2] = {Isa::look_up(table, indices & 15), Isa::look_up(table, high_nibbles(indices))};
    outliers.patch(offset, high);
    BFBLAS_UNROLL
    for (int half = 0; half < 2; ++half) {
      const auto low = load<B>(chunk + (half + 1) * sizeof(B));
      vectors[2 * half] = as<Words<Isa>>(zip_low(low, high[half]));
      vectors[2 * half + 1] = as<Words<Isa>>(zip_high(low, high[half]));
    }
  } else {
    BFBLAS_UNROLL
    for (int v = 0; v < 4; ++v) vectors[v] = load<Words<Isa>>(chunk + v * sizeof(B));
  }
}

// The units of a kernel in a chunk, and one of them. For a kernel that widens, a pair of values of K makes two.
template <class Isa>
constexpr int kChunkUnits = kChunkValues<Isa> / (Isa::kNr * Isa::kKr);

template <class Isa>
BFBLAS_INLINE void unit_of_chunk(const Words<Isa> (&chunk)[4], int unit, typename Isa::Floats* vectors) {
  BFBLAS_UNROLL
  for (int v = 0; v < Isa::kUnitVectors; ++v) {
    vectors[v] = kWidens<Isa> ? widen_half<Isa>(chunk[unit / 2 * Isa::kUnitVectors + v], unit % 2)
                              : as<typename Isa::Floats>(chunk[unit * Isa::kUnitVectors + v]);
  }
}

template <class Isa, bool Compressed, bool Widen>
BFBLAS_INLINE void expand_chunks(const Weights& weights, const char* from, Index count, char* to) {
  OutlierCursor outliers;
  if (Compressed) outliers.seek(weights, from);
  const auto table = high_byte_table<Isa>(weights);
  for (Index offset = 0; count > 0; count -= kChunkValues<Isa>, offset += kChunkBytes<Isa, Compressed>) {
    Words<Isa> chunk[4];
    read_chunk<Isa, Compressed>(from + offset, table, outliers, offset, chunk);
    BFBLAS_UNROLL
    for (int unit = 0; unit < (Widen ? kChunkUnits<Isa> : 4); ++unit) {
      typename Isa::Floats vectors[Widen ? Isa::kUnitVectors : 1] = {as<typename Isa::Floats>(chunk[unit % 4])};
      if constexpr (Widen) unit_of_chunk<Isa>(chunk, unit, vectors);
      BFBLAS_UNROLL
      for (const auto vector : vectors) store(to, vector), to += sizeof vector;
    }
  }
}

template <class Isa, bool Widen>
void expand(const Weights& weights, const char* from, Index count, void* to) {
  weights.compressed ? expand_chunks<Isa, true, Widen>(weights, from, count, static_cast<char*>(to))
                     : expand_chunks<Isa, false, Widen>(weights, from, count, static_cast<char*>(to));
}

}  // namespace
}  // namespace bfblas
