// The cost model: which kernel computes a problem, and which way round. It is a pure function of the problem's shape
// and layout, and it serves tiny products and large ones alike.
#pragma once

#include "lib/problem.h"

namespace bfblas {

// One word, so that a tiny product can remember it.
struct Choice {
  enum : std::uint32_t { kPacksA = 1 << 4, kPacksB = 1 << 5, kAInUnits = 1 << 6, kSwapped = 1 << 7 };
  // The choices that the kernel and the first two flags make up.
  static constexpr std::uint32_t kUsualCount = kAInUnits;
  static_assert(Backend::kMostKernels <= kPacksA);

  std::uint32_t bits;

  int kernel() const { return bits % kPacksA; }     // among the backend's
  bool swapped() const { return bits & kSwapped; }  // the rest is about transposed(problem)
  bool packs_a() const { return bits & kPacksA; }
  bool a_in_units() const { return bits & kAInUnits; }  // by pack_a_units
  bool packs_b() const { return bits & kPacksB; }       // or expands it

  // Returns `holds`.
  bool set_if(bool holds, std::uint32_t flag) {
    bits |= holds ? flag : 0;
    return holds;
  }
};

// Estimated nanoseconds on one thread.
struct Prices {
  float product;  // for a multiply-add
  float a, b;     // for an element of that operand
  float out;      // for an element of the output
  float start;

  float total(float m, float n, float k) const { return start + m * n * (k * product + out) + k * (m * a + n * b); }
};

struct Estimate {
  Choice choice;
  Prices prices;
  float ns;
};

// Needs has_products(problem).
Estimate choose(const Problem& problem, const Backend& backend);

// Good enough to share work out, and much cheaper.
inline double rough_ns(const Problem& problem, const Backend& backend) {
  const auto m = static_cast<double>(problem.m), n = static_cast<double>(problem.n);
  const double k = has_products(problem) ? static_cast<double>(problem.k) : 0;
  return 10 + (m * n * (k + 8) + 4 * k * (m + n)) / backend.multiply_adds_per_ns;
}

// A product with no longer side is one block, whose operands stay in L1.
constexpr Index kTinySide = 64;

// Up to this side, leaving out the blocks outside a triangle saves less than having every kernel to choose from.
inline bool skips_half(const Problem& problem) {
  return problem.out.triangle != Triangle::kWhole && problem.n > kTinySide;
}

// Up to this many rows, B is more a stream than a block that is used again and again.
constexpr Index kFewRows = 96;

}  // namespace bfblas
