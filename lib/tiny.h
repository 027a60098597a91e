// Products small enough to pack on the stack: one block, with no plan, scratch or threads.
#pragma once

#include <atomic>

#include "lib/operands.h"

namespace bfblas {

// False too for a product that has nothing to multiply. Weights whose panels are single lines are never this short.
inline bool is_tiny(const Problem& problem, const Backend& backend) {
  const auto sizes = static_cast<std::uint64_t>((problem.m - 1) | (problem.n - 1) | (problem.k - 1));
  return sizes < kTinySide && problem.k * backend.widest_element_bytes <= 2 * kTinySide && problem.out.alpha != 0;
}

namespace tiny {

// Weighing the kernels takes longer than most tiny products do, so recent choices are remembered. An entry holds all
// that choose() looks at, and then what it gave.
constexpr int kRememberedBits = 9;
[[gnu::visibility("hidden")]] extern std::atomic<std::uint64_t> remembered[1 << kRememberedBits];

[[gnu::always_inline]] inline std::uint64_t key_of(const Problem& problem, const Backend& backend) {
  const Weights* weights = weights_of(problem.b);
  std::uint64_t key = reinterpret_cast<std::uintptr_t>(&backend) >> 8 & 0xfffff;
  for (const Index size : {problem.m, problem.n, problem.k}) key = key * kTinySide + (size - 1);
  return key << 9 | lies_along(problem.a) << 8 | lies_along(problem.b) << 7 | (problem.out.row_stride == 1) << 6 |
         (problem.out.column_stride == 1) << 5 | (problem.out.triangle != Triangle::kWhole) << 4 |
         (problem.a.storage == Storage::kF32) << 3 |
         (weights ? 4 | weights->whole_chunks << 1 | weights->compressed : 0);
}

[[gnu::always_inline]] inline std::atomic<std::uint64_t>& entry_for(std::uint64_t key) {
  return remembered[key * 0x9e3779b97f4a7c15 >> (64 - kRememberedBits)];
}

Choice choose_and_remember(const Problem& problem, const Backend& backend);

// The copy keeps `problem` from being stored on the usual path.
[[gnu::always_inline]] inline Choice recall(const Problem& problem, const Backend& backend) {
  const std::uint64_t key = key_of(problem, backend), entry = entry_for(key).load(std::memory_order_relaxed);
  if (entry >> 16 != key) [[unlikely]]
    return choose_and_remember(Problem(problem), backend);
  return std::bit_cast<Choice>(static_cast<std::uint16_t>(entry));
}

void pack_and_multiply(const Problem& problem, const Backend& backend, Choice choice);

}  // namespace tiny

// Inlined, so that an entry point's arguments become a Block without first being stored as a Problem.
[[gnu::always_inline]] inline void multiply_tiny(const Problem& problem, const Backend& backend, Choice choice) {
  if (choice.swapped || choice.packs_a || choice.packs_b || problem.b.storage != Storage::kBf16 ||
      !is_plain(problem.out)) {
    return tiny::pack_and_multiply(Problem(problem), backend, choice);
  }
  const Kernel& kernel = backend.kernels[choice.kernel];
  Block block;
  block.m = problem.m;
  block.n = problem.n;
  block.k = problem.k;
  block.prefetches = false;
  point_at_a(lines_at(problem.a, 0, 0), kernel.layout, block);
  point_at_b(lines_at(problem.b, 0, 0), block);
  aim_at(static_cast<float*>(problem.out.data), problem.out.row_stride, problem.out.alpha, problem.out.beta, block);
  kernel.multiply(block);
}

[[gnu::always_inline]] inline void multiply_tiny(const Problem& problem, const Backend& backend) {
  multiply_tiny(problem, backend, tiny::recall(problem, backend));
}

}  // namespace bfblas
