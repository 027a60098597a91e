// A valid call to try, with its options drawn from a random generator or from a fuzzer's input.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>

#include "tests/support/call.h"

namespace bfblas::test {

// Every routine is treated as `count` products of an m by k and a k by n matrix, with the sizes it lacks set to 1.
// So gemv writes m values from k, dot reads k pairs, and scal and the conversions write m values.
struct Shape {
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  int64_t count = 1;
};

enum class Values {
  // The result must be exact.
  kSmallIntegers,
  // The result must be within the error bound.
  kReals,
  // Small integers with an infinity or NaN in each input, which must reach its own row or column and no other.
  kNonFinite,
};

// Returns a number from low to high, both included.
using Draw = std::function<int64_t(int64_t low, int64_t high)>;
Draw seeded_draw(uint32_t seed);

template <class Value>
Value pick(const Draw& draw, std::initializer_list<Value> values) {
  return values.begin()[draw(0, std::ssize(values) - 1)];
}

struct Spacing {
  // Added to the least leading dimension.
  int64_t padding = 0;
  // Of a vector, or of the inner dimension of a linear layer's weights.
  int64_t increment = 1;
  // The batch stride, in whole matrices.
  int64_t batch_step = 1;
};

struct Case {
  // Trial fills in the sizes, strides and pointers.
  Call call;
  Shape shape;
  Spacing a, b, c;
  Values values = Values::kSmallIntegers;
  Placement placement = Placement::kAtEnd;
  bool has_bias = false;
  uint32_t seed = 0;

  // Row-major needs a CBLAS form, so this may change the form.
  void set_order(CBLAS_ORDER order);
  // Fortran is column-major, so this may change the order.
  void set_form(Form form);
  // Roughly, the multiply-adds that it takes to run and check.
  int64_t cost() const;
};

// Packed operands, column-major, no transposes, alpha 1 and beta 0.
Case plain_case(const Routine& routine, Shape shape);
Case draw_case(const Routine& routine, Shape shape, const Draw& draw, Values values = Values::kSmallIntegers);

}  // namespace bfblas::test
