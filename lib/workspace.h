// How a thread's scratch is divided, and how packed panels lie in it.
#pragma once

#include <cstddef>

#include "lib/problem.h"
#include "threading/scratch.h"

namespace bfblas {

struct Area {
  Index offset, bytes;
  constexpr Index end() const { return offset + bytes; }
  template <class T>
  T* in(std::byte* scratch) const {
    return reinterpret_cast<T*>(scratch + offset);
  }
};

// The usual areas come first, to share one huge page. kDot may read a little before packed A, so that is not at 0.
constexpr Area kPackedB = {0, 1152 << 10};
constexpr Area kPackedA = {kPackedB.end(), 832 << 10};
constexpr Area kRounded = {kPackedA.end(), 256 << 10};  // fp32 input on its way to being packed
constexpr Area kStage = {kRounded.end(), 704 << 10};    // sums that cannot build up in the output
constexpr Area kParts = {kStage.end(), 1024 << 10};     // the caller's sums for each part of K
constexpr Area kBatchTasks = {kParts.end(), 64 << 10};
static_assert(kBatchTasks.end() == sizeof(Scratch::bytes));

// Up to this depth, the time that a tile spends on C shows.
constexpr Index kShortDepth = 256;

// Off powers of two, rows and panels that are read together fall in different sets of the caches.
inline Index stage_ld(Index columns) { return round_up(columns, kLineUnit) + kLineUnit; }

inline Index off_power_of_two(Index bytes) { return bytes % 1024 == 0 ? bytes + kCacheLine : bytes; }

inline Index a_panel_stride(const Layout& layout, Index k) {
  return off_power_of_two(pad(k, layout.run) * layout.mr * layout.element_bytes);
}

// It has room for the whole chunks that expand() writes.
inline Index b_panel_stride(const Layout& layout, Index k) {
  return off_power_of_two(pad(pad(k, layout.run) * layout.nr, kLargestChunk) * layout.element_bytes);
}

}  // namespace bfblas
