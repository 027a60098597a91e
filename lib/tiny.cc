#include "lib/tiny.h"

namespace bfblas {
namespace {

// Fixed strides, for the longest line that is tiny, save working them out.
constexpr Index kLineBytes = 2 * kTinySide;
// expand() may write past the last panel, to the end of a chunk.
constexpr Index kPanelsBytes = kTinySide * kLineBytes + 4 * kLargestChunk;

[[gnu::always_inline]] inline void place_and_multiply(const Backend* backend, const Kernel& kernel, Choice choice,
                                                      const Operand& a, const Operand& b, Block& block) {
  alignas(kCacheLine) char a_panels[kPanelsBytes];
  alignas(kCacheLine) char b_panels[kPanelsBytes];
  if (choice.packs_a()) {
    point_at_panels_of_a(choice, kernel.layout, a_panels, kernel.layout.mr * kLineBytes, block);
    // B's panels are still free.
    pack_a(backend, kernel, choice, a, 0, 0, reinterpret_cast<bf16*>(b_panels), block);
  }
  place_b(kernel, choice, b, 0, 0, block.n, {b_panels, kernel.layout.nr * kLineBytes}, block);
  if (!kernel.enter) [[likely]]
    return kernel.multiply(block);
  const EngineScope engine(kernel);
  kernel.multiply(block);
}

template <std::uint32_t Bits>
void usual_way(tiny::RawBlock& block, Choice given) {
  const Choice choice = {Bits | (given.bits & Choice::kAInUnits)};
  const Kernel& kernel = detail::settings.backend->kernels[choice.kernel()];
  const Operand a = {block.a, block.a_line_stride, block.a_k_stride},
                b = {block.b, block.b_line_stride, block.b_k_stride};
  block.prefetches = false;
  if (!choice.packs_a()) point_at_a(lines_at(a, 0, 0), kernel.layout, block);
  if (choice.packs_a() || choice.packs_b()) return place_and_multiply(nullptr, kernel, choice, a, b, block);
  point_at_b(lines_at(b, 0, 0), block);
  kernel.multiply(block);
}

}  // namespace

constinit std::atomic<std::uint64_t> tiny::remembered[1 << kRememberedBits];

constinit const std::array<tiny::Way, Choice::kUsualCount> tiny::kUsualWays =
    []<std::size_t... Bits>(std::index_sequence<Bits...>) {
      return std::array{usual_way<Bits>...};
    }(std::make_index_sequence<Choice::kUsualCount>());

Choice choose_tiny(const Problem& problem, const Settings& settings) {
  const std::uint32_t key = tiny::key_of(problem);
  auto& entry = tiny::entry_for(problem);
  if (const std::uint64_t known = entry.load(std::memory_order_relaxed); static_cast<std::uint32_t>(known) == key) {
    return {static_cast<std::uint32_t>(known >> 32)};
  }
  const Choice choice = choose(problem, *settings.backend).choice;
  if (!settings.verbose) entry.store(std::uint64_t{choice.bits} << 32 | key, std::memory_order_relaxed);
  return choice;
}

void multiply_tiny(const Problem& original, const Backend& backend, Choice choice) {
  const auto multiply = [&](const Problem& problem) {
    const Kernel& kernel = backend.kernels[choice.kernel()];
    const Output& out = problem.out;
    alignas(kCacheLine) float sums[kTinySide * kTinySide];
    Block block;
    block.m = problem.m;
    block.n = problem.n;
    block.k = problem.k;
    block.prefetches = false;
    const bool direct = is_plain(out);
    direct ? aim_at(static_cast<float*>(out.data), out.row_stride, out.alpha, out.beta, block)
           : aim_at(sums, pad(problem.n, kLineUnit), 1, 0, block);
    if (!choice.packs_a()) point_at_a(lines_at(problem.a, 0, 0), kernel.layout, block);
    place_and_multiply(&backend, kernel, choice, problem.a, problem.b, block);
    if (!direct) backend.finish(out, sums, block.ldc, 0, 0, problem.m, problem.n);
  };
  choice.swapped() ? multiply(transposed(original)) : multiply(original);
}

void use_backend(const Backend* backend) {
  settings().backend = backend;
  std::ranges::fill(tiny::remembered, 0);
}

}  // namespace bfblas
