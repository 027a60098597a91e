// Products small enough to pack on the stack: one block, with no plan, scratch or threads.
#pragma once

#include <array>
#include <atomic>

#include "lib/operands.h"
#include "lib/settings.h"

namespace bfblas {

inline bool has_tiny_sides(Index m, Index n, Index k) {
  const auto less_one = [](Index size) { return static_cast<std::uint64_t>(size) - 1; };
  return (less_one(m) | less_one(n) | less_one(k)) < kTinySide;
}

// False too for a product that has nothing to multiply. Weights whose panels are single lines are never this short.
inline bool is_tiny(const Problem& problem, const Backend& backend) {
  return has_tiny_sides(problem.m, problem.n, problem.k) && problem.k * backend.widest_element_bytes <= 2 * kTinySide &&
         problem.out.alpha != 0;
}

// Weighing the kernels takes longer than most tiny products do, so this remembers recent choices.
Choice choose_tiny(const Problem& problem, const Settings& settings);
void multiply_tiny(const Problem& original, const Backend& backend, Choice choice);

// For tests and benchmarks, which unlike programs go from one backend to another.
void use_backend(const Backend* backend);

namespace tiny {

// An entry holds all that choose() looks at, and above that what it gave. None is made while calls are being logged.
constexpr int kRememberedBits = 9;
[[gnu::visibility("hidden")]] extern std::atomic<std::uint64_t> remembered[1 << kRememberedBits];

[[gnu::always_inline]] inline std::uint32_t layout_of(const Problem& problem) {
  const Weights* weights = weights_of(problem.b);
  const int unusual = (problem.out.column_stride != 1) | (problem.out.triangle != Triangle::kWhole) << 1 |
                      (problem.a.storage == Storage::kF32) << 2 |
                      (weights ? 8 | weights->whole_chunks << 4 | weights->compressed << 5 : 0);
  return lies_along(problem.a) + 2 * lies_along(problem.b) + 4 * (problem.out.row_stride == 1) + 8 * unusual;
}

[[gnu::always_inline]] inline std::uint32_t sizes_of(const Problem& problem) {
  return static_cast<std::uint32_t>((problem.m * kTinySide + problem.n) * kTinySide + problem.k);
}

[[gnu::always_inline]] inline std::uint32_t key_of(const Problem& problem) {
  return sizes_of(problem) << kRememberedBits | layout_of(problem);
}

// The layout is known last, so it joins after the sizes have been hashed.
[[gnu::always_inline]] inline std::atomic<std::uint64_t>& entry_for(const Problem& problem) {
  return remembered[sizes_of(problem) * 0x9e3779b1 >> (32 - kRememberedBits) ^ layout_of(problem)];
}

// A block whose a and b are still the caller's, with strides that count elements.
struct RawBlock : Block {
  Index a_line_stride, a_k_stride, b_line_stride, b_k_stride;
};

// A function for each kernel and each set of operands to pack. The core predicts the call, and so starts on the product
// without waiting for the choice to be looked up.
using Way = void (*)(RawBlock& block, Choice choice);
[[gnu::visibility("hidden")]] extern const std::array<Way, Choice::kUsualCount> kUsualWays;

}  // namespace tiny

// The shortest way, for a valid product of bf16 operands with tiny sides, whose like has been seen before. It is
// inlined so that an entry point's arguments become a Block without first being stored as a Problem. Returns whether it
// ran.
[[gnu::always_inline]] inline bool try_tiny(const Problem& problem) {
  if (!detail::settings_loaded.load(std::memory_order_acquire)) [[unlikely]]
    return false;
  const std::uint32_t key = tiny::key_of(problem);
  const std::uint64_t entry = tiny::entry_for(problem).load(std::memory_order_relaxed);
  const Choice choice = {static_cast<std::uint32_t>(entry >> 32)};
  if (static_cast<std::uint32_t>(entry) != key || !is_plain(problem.out)) [[unlikely]]
    return false;
  if (choice.swapped() || std::bit_cast<std::uint32_t>(problem.out.alpha) << 1 == 0) [[unlikely]]
    return false;
  tiny::RawBlock block;
  block.m = problem.m;
  block.n = problem.n;
  block.k = problem.k;
  block.a = problem.a.data;
  block.a_line_stride = problem.a.line_stride;
  block.a_k_stride = problem.a.k_stride;
  block.b = problem.b.data;
  block.b_line_stride = problem.b.line_stride;
  block.b_k_stride = problem.b.k_stride;
  aim_at(static_cast<float*>(problem.out.data), problem.out.row_stride, problem.out.alpha, problem.out.beta, block);
  tiny::kUsualWays[choice.bits % Choice::kUsualCount](block, choice);
  return true;
}

}  // namespace bfblas
