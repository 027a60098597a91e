#include "lib/tiny.h"

namespace bfblas::tiny {
namespace {

// Every line at its longest, and the bytes that keep each panel off a power of two.
constexpr Index kPanelsBytes = kTinySide * 2 * kTinySide + kTinySide / 8 * kCacheLine;

[[gnu::always_inline]] inline void multiply_into(const Problem& problem, const Backend& backend, Choice choice,
                                                 Block& block) {
  alignas(kCacheLine) char a_panels[kPanelsBytes];
  alignas(kCacheLine) char b_panels[kPanelsBytes];
  const Kernel& kernel = backend.kernels[choice.kernel];
  block.m = problem.m;
  block.n = problem.n;
  block.k = problem.k;
  block.prefetches = false;
  if (choice.packs_a) {
    point_at_panels_of_a(choice, kernel.layout, a_panels, a_panel_stride(kernel.layout, block.k), block);
    // B's panels are still free.
    pack_a(backend, choice, problem.a, 0, 0, reinterpret_cast<bf16*>(b_panels), block);
  } else {
    point_at_a(lines_at(problem.a, 0, 0), kernel.layout, block);
  }
  place_b(kernel, choice, problem, 0, 0, b_panels, block);
  const EngineScope engine(kernel);
  kernel.multiply(block);
}

[[gnu::noinline]] void multiply_and_finish(const Problem& original, const Backend& backend, Choice choice) {
  const Problem problem = choice.swapped ? transposed(original) : original;
  const Output& out = problem.out;
  alignas(kCacheLine) float sums[kTinySide * kTinySide];
  Block block;
  is_plain(out) ? aim_at(static_cast<float*>(out.data), out.row_stride, out.alpha, out.beta, block)
                : aim_at(sums, round_up(problem.n, kLineUnit), 1, 0, block);
  multiply_into(problem, backend, choice, block);
  if (block.c == sums) backend.finish(out, sums, block.ldc, 0, 0, problem.m, problem.n);
}

[[gnu::noinline]] void multiply_plain(const Problem& problem, const Backend& backend, Choice choice) {
  Block block;
  aim_at(static_cast<float*>(problem.out.data), problem.out.row_stride, problem.out.alpha, problem.out.beta, block);
  multiply_into(problem, backend, choice, block);
}

}  // namespace

constinit std::atomic<std::uint64_t> remembered[1 << kRememberedBits];

Choice choose_and_remember(const Problem& problem, const Backend& backend) {
  const Choice choice = choose(problem, backend).choice;
  const std::uint64_t key = key_of(problem, backend);
  entry_for(key).store(key << 16 | std::bit_cast<std::uint16_t>(choice), std::memory_order_relaxed);
  return choice;
}

void pack_and_multiply(const Problem& problem, const Backend& backend, Choice choice) {
  (choice.swapped || !is_plain(problem.out) ? multiply_and_finish : multiply_plain)(problem, backend, choice);
}

}  // namespace bfblas::tiny
