#include "tests/support/case.h"

#include <random>

namespace bfblas::test {
namespace {

Shape fit_shape(Family family, Shape shape) {
  switch (family) {
    case Family::kBatch:
    case Family::kStridedBatch:
      return shape;
    case Family::kGemmt:
      return {shape.n, shape.n, shape.k};
    case Family::kGemv:
      return {shape.m, 1, shape.k};
    case Family::kDot:
      return {1, 1, shape.k};
    case Family::kScal:
      return {shape.m, 1, 0};
    case Family::kConversion:
      return {shape.m, 1, 1};
    default:
      return {shape.m, shape.n, shape.k};
  }
}

Spacing draw_spacing(const Draw& draw) {
  return {.padding = pick(draw, {0, 0, 1, 3, 16, 37}),
          .increment = pick(draw, {1, 1, 1, 1, 2, 5, -1, -3}),
          .batch_step = pick(draw, {1, 1, 2, -1})};
}

// All are bf16 values, and keep sums of small integers exact.
void draw_scalars(Call& call, const Draw& draw) {
  call.alpha = pick(draw, {1.F, 1.F, 1.F, 1.F, 1.F, -1.F, 2.F, 0.5F, -1.5F, 3.F, 0.25F, 0.F});
  call.beta = pick(draw, {0.F, 0.F, 0.F, 1.F, 1.F, -1.F, 0.5F, 3.F});
}

void draw_layer(Case& layer, const Draw& draw) {
  for (Argument* argument : {&layer.call.a, &layer.call.b, &layer.call.c}) {
    argument->type = pick(draw, {Type::kBf16, Type::kFloat});
  }
  layer.call.transb = pick(draw, {CblasTrans, CblasNoTrans});
  layer.call.activation = pick(draw, {BFBLAS_IDENTITY, BFBLAS_RELU, BFBLAS_GELU, BFBLAS_SILU});
  layer.has_bias = draw(0, 1) == 1;
}

}  // namespace

Draw seeded_draw(uint32_t seed) {
  return [engine = std::mt19937(seed)](int64_t low, int64_t high) mutable {
    return std::uniform_int_distribution(low, high)(engine);
  };
}

void Case::set_order(CBLAS_ORDER order) {
  call.order = order;
  if (order == CblasRowMajor) call.form = is_64_bit(call.form) ? Form::kCblas64 : Form::kCblas;
}

void Case::set_form(Form form) {
  call.form = form;
  if (is_fortran(form)) call.order = CblasColMajor;
}

int64_t Case::cost() const {
  constexpr int64_t kPerCase = 10'000;
  constexpr int64_t kPerElement = 8;
  const auto [m, n, k, count] = shape;
  return kPerCase + count * (m * n * k + kPerElement * (m * k + k * n + 2 * m * n));
}

Case plain_case(const Routine& routine, Shape shape) {
  Case result;
  result.shape = fit_shape(routine.family, shape);
  result.call.routine = routine;
  result.call.a.type = result.call.b.type = routine.input;
  result.call.c.type = routine.output;
  if (routine.family == Family::kLinear) result.call.order = CblasRowMajor;
  return result;
}

Case draw_case(const Routine& routine, Shape shape, const Draw& draw, Values values) {
  Case result = plain_case(routine, shape);
  Call& call = result.call;
  result.values = values;
  result.placement = pick(draw, {Placement::kAtEnd, Placement::kAtEnd, Placement::kAtStart, Placement::kUnaligned});
  for (Spacing* spacing : {&result.a, &result.b, &result.c}) *spacing = draw_spacing(draw);
  // The products of a batch may share an input.
  if (draw(0, 5) == 5) pick(draw, {&result.a, &result.b})->batch_step = 0;
  result.seed = draw(0, 255);

  if (routine.family == Family::kLinear) {
    draw_layer(result, draw);
    return result;
  }

  call.order = pick(draw, {CblasColMajor, CblasRowMajor, CblasRowMajor});
  const Form form = kForms[draw(0, kForms.size() - 1)];
  if (has_form(routine, form)) result.set_form(form);
  if (routine.family == Family::kDot || routine.family == Family::kConversion) return result;

  draw_scalars(call, draw);
  if (routine.family == Family::kScal) result.c.increment = std::abs(result.c.increment);
  call.uplo = pick(draw, {CblasUpper, CblasLower});
  for (CBLAS_TRANSPOSE* trans : {&call.transa, &call.transb}) {
    *trans = pick(draw, {CblasNoTrans, CblasTrans, CblasConjNoTrans, CblasConjTrans});
  }
  call.lower_case = draw(0, 1) == 1;
  return result;
}

}  // namespace bfblas::test
