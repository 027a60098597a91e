#include "lib/choice.h"

#include <limits>

namespace bfblas {
namespace {

// A call of a packer or of finish(), however little it has to do. Measured on Zen 5.
constexpr float kPackCallNs = 5, kFinishCallNs = 55;
constexpr float kStepLatencyNs = 1.2F;

bool takes_weights(const Kernel& kernel, const Weights& weights) {
  if (reads_chunks(kernel.form)) {
    return weights.nr > 1 && weights.whole_chunks && weights.compressed == (kernel.form == Form::kCompressed);
  }
  return kernel.expand && kernel.layout.nr == weights.nr;
}

bool takes(const Kernel& kernel, const Problem& problem) {
  const Limits& limits = kernel.limits;
  // Weights are laid out for their kernels, so those have to take them in any shape that they can.
  if (const Weights* weights = weights_of(problem.b)) {
    return takes_weights(kernel, *weights) && (!reads_chunks(kernel.form) || problem.m <= limits.most_m);
  }
  const bool is_tiny = problem.n <= kTinySide && problem.k <= kTinySide;
  if (problem.m > (is_tiny ? limits.most_tiny_m : limits.most_m) || problem.m < limits.least_m) return false;
  if (problem.n < limits.least_n || problem.n > limits.most_n || problem.k > limits.most_k ||
      problem.k < limits.least_k || reads_chunks(kernel.form))
    return false;
  return kernel.form == Form::kPacked ||
         (!skips_half(problem) && lies_along(problem.b) != (kernel.form == Form::kAcross));
}

// What rounding a size up to a whole unit multiplies it by.
float waste(Index size, int unit) { return static_cast<float>(pad(size, unit)) / static_cast<float>(size); }

// Fills in how A gets to the kernel, and returns the cost of an element.
float weigh_a(const Kernel& kernel, const Problem& problem, float scatter, Choice& choice) {
  const Layout& layout = kernel.layout;
  constexpr int kLeastPackedLines = 8;
  const float padding = waste(problem.m, std::max(layout.nr, kLeastPackedLines));
  if (lies_along(problem.a)) {
    constexpr Index kRowsWorthAligning = 2, kColumnsWorthAligning = 256;
    const bool aligns = kernel.aligns_a && problem.m >= kRowsWorthAligning && problem.n >= kColumnsWorthAligning;
    const bool packs =
        choice.set_if(!kernel.reads_a_in_place || problem.a.storage != Storage::kBf16 || aligns, Choice::kPacksA);
    return !packs ? 0 : kernel.costs.a_along * (layout.mr > 1 ? padding : 1);
  }
  choice.bits |= Choice::kPacksA;
  if (problem.m == 1 && layout.mr == 1) return scatter;
  // Units save transposing A, but then each step of a tile reads a new cache line of it, so they suit a single pass.
  choice.set_if(kernel.pack_a_units && problem.n <= kernel.blocking.tile_columns, Choice::kAInUnits);
  constexpr float kShareOfUnits = 0.3F;
  return kernel.costs.a_across * padding * (choice.a_in_units() ? kShareOfUnits : 1);
}

// The same for B.
float weigh_b(const Kernel& kernel, const Problem& problem, Choice& choice) {
  const Costs& costs = kernel.costs;
  const Weights* weights = weights_of(problem.b);
  if (weights && !reads_chunks(kernel.form)) {
    choice.set_if(weights->compressed || kernel.layout.element_bytes != 2, Choice::kPacksB);
    // Only the kernels that read chunks keep enough loads in flight for weights that come from memory.
    constexpr Index kCachedWeights = 256 << 10;
    constexpr float kStall = 4;
    return (weights->compressed ? costs.expand : 0) + (kernel.layout.element_bytes != 2 ? costs.b_across : 0) +
           (problem.n * problem.k > kCachedWeights ? kStall : 0);
  }
  choice.set_if(kernel.form == Form::kPacked, Choice::kPacksB);
  // A packer goes along K in whole runs.
  if (choice.packs_b())
    return lies_along(problem.b) ? costs.b_along * waste(problem.k, kernel.layout.run) : costs.b_across;
  const float passes = std::max(1.F, static_cast<float>(problem.m) / static_cast<float>(kernel.blocking.tile_rows));
  return (lies_along(problem.b) ? costs.b_along : costs.b_across) * passes;
}

Estimate weigh(const Backend& backend, int index, const Problem& problem) {
  const Kernel& kernel = backend.kernels[index];
  const Layout& layout = kernel.layout;
  Choice choice = {static_cast<std::uint32_t>(index)};
  const float ns = 1 / kernel.multiply_adds_per_ns, columns = waste(problem.n, layout.nr);
  const float a = weigh_a(kernel, problem, backend.scatter_ns * kernel.multiply_adds_per_ns, choice);
  const float b = weigh_b(kernel, problem, choice);
  // More than four rows of a transposed output are turned a square at a time.
  const bool scatters = problem.out.column_stride != 1;
  const float scatter_ns = !scatters ? 0 : problem.m > 4 ? backend.scatter_ns / 3 : backend.scatter_ns;
  const float product_ns =
      kernel.costs.product * waste(problem.m, layout.sum_rows) * columns * waste(problem.k, layout.kr) * ns;
  // With few sums, each step along K waits for the one before.
  const float latency_ns =
      kStepLatencyNs / (static_cast<float>(problem.m) * static_cast<float>(problem.n) * static_cast<float>(layout.kr));
  const Prices prices = {.product = std::max(product_ns, latency_ns),
                         .a = a * ns,
                         .b = b * columns * ns,
                         .out = kernel.costs.sum * ns + scatter_ns,
                         .start = kernel.costs.start_ns +
                                  kPackCallNs * static_cast<float>(choice.packs_a() + choice.packs_b()) +
                                  (scatters ? kFinishCallNs : 0)};
  return {choice, prices,
          prices.total(static_cast<float>(problem.m), static_cast<float>(problem.n), static_cast<float>(problem.k))};
}

// The model leaves out the caches, and a transposed output treats them badly. So the operands change places only to
// make a thin side A, or to let a long side along K be read in place as A where it would be packed as B.
bool may_gain_from_swap(const Kernel& kernel, const Problem& swapped) {
  constexpr Index kMostColumnsForAnInPlaceA = 256;
  if (kernel.reads_a_in_place && lies_along(swapped.a) && swapped.n <= kMostColumnsForAnInPlaceA &&
      swapped.m > kTinySide)
    return true;
  return 2 * swapped.m <= swapped.n && swapped.m <= kFewRows;
}

}  // namespace

Estimate choose(const Problem& problem, const Backend& backend) {
  Estimate best = {{}, {}, std::numeric_limits<float>::infinity()};
  const auto try_kernels = [&](const Problem& oriented, bool swapped) {
    for (int i = 0; i < backend.kernel_count; ++i) {
      if ((swapped && !may_gain_from_swap(backend.kernels[i], oriented)) || !takes(backend.kernels[i], oriented))
        continue;
      if (const Estimate estimate = weigh(backend, i, oriented); estimate.ns < best.ns) {
        best = estimate;
        best.choice.set_if(swapped, Choice::kSwapped);
      }
    }
  };
  try_kernels(problem, false);
  if (can_transpose(problem)) try_kernels(transposed(problem), true);
  return best;
}

}  // namespace bfblas
