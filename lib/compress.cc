#include "lib/compress.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace bfblas {

Compressor::Compressor(const HighByteCounts& sample, int vector_bytes) : vector_bytes_(vector_bytes) {
  // A byte that the sample missed is most likely the other sign of one that it has, or the next smaller exponent.
  const auto rank = [&](int byte) {
    return std::tuple(sample[byte], 4 * sample[byte ^ 0x80] + sample[(byte + 1) & 0xff], byte);
  };
  std::array<std::uint8_t, 256> bytes;
  std::iota(bytes.begin(), bytes.end(), 0);
  std::ranges::partial_sort_copy(bytes, high_bytes_, [&](int a, int b) { return rank(a) > rank(b); });
  if (std::ranges::min(high_bytes_) >= 0x80) high_bytes_.back() = 0;
  filler_ = std::ranges::min(high_bytes_) << 8;

  index_of_.fill(kOutlier);
  const Index total = std::reduce(sample.begin(), sample.end());
  Index missed = total;
  for (std::uint8_t index = 0; const std::uint8_t byte : high_bytes_) {
    index_of_[byte] = index++;
    missed -= sample[byte];
  }
  suits_ = missed * kValuesPerOutlier <= total;
}

void Compressor::compress(const bf16* values, Index count, char* data, Index offset) {
  const int width = vector_bytes_;
  for (const bf16* end = values + count; values < end; values += 2 * width, offset += 3 * width) {
    auto* chunk = reinterpret_cast<std::uint8_t*>(data + offset);
    // A kernel zips low and high bytes within 128-bit lanes. So the first eight bytes of each lane go to one vector of
    // values, and the other eight to the next.
    for (int first = 0; first < width; first += 8) {
      const bf16* from = values + first / 8 % 2 * (width / 2) + first / 16 * 8;
      std::uint64_t indices[2] = {}, low[2] = {};
#pragma GCC unroll 16
      for (int i = 0; i < 16; ++i) {
        const std::uint64_t value = from[i / 8 * width + i % 8];
        indices[i / 8] |= std::uint64_t{index_of_[value >> 8]} << i % 8 * 8;
        low[i / 8] |= (value & 0xff) << i % 8 * 8;
      }
      constexpr std::uint64_t kEachByte = 0x0101010101010101;
      for (int i = 0; ((indices[0] | indices[1]) & kOutlier * kEachByte) != 0; ++i) {
        const std::uint64_t bit = std::uint64_t{kOutlier} << i % 8 * 8;
        if ((indices[i / 8] & bit) == 0) continue;
        indices[i / 8] ^= bit;
        if (const Index at = has_overflowed() ? std::ssize(room_) : outliers_++; at < std::ssize(room_)) {
          room_[at].high_byte = from[i / 8 * width + i % 8] >> 8;
          room_[at].lane = i / 8 * width + first + i % 8;
          room_[at].chunk = offset;
        }
      }
      const std::uint64_t words[3] = {indices[0] | indices[1] << 4, low[0], low[1]};
      for (int vector = 0; vector < 3; ++vector) __builtin_memcpy(chunk + vector * width + first, &words[vector], 8);
    }
  }
}

std::span<Weights::Outlier> Compressor::sorted_outliers() {
  const auto found = room_.first(outliers_);
  std::ranges::sort(found, {}, [](const Weights::Outlier& outlier) { return static_cast<Index>(outlier.chunk); });
  return found;
}

}  // namespace bfblas
