#include "tests/support/trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <random>
#include <sstream>

#include "tests/support/rounding.h"

namespace bfblas::test {
namespace {

constexpr std::byte kNanFiller{0xff};
// Small and finite, so that adding to it or scaling it shows.
constexpr std::byte kCanary{0x3b};
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Every finite input is a multiple of this, so the reference sums integers: exact, and quick under emulation.
constexpr double kQuantum = 0x1p-19;

// op(X), of rows by columns.
View matrix_view(const Case& which, int64_t rows, int64_t columns, CBLAS_TRANSPOSE trans, const Spacing& spacing,
                 int64_t inner_stride = 1) {
  const bool by_rows = (which.call.order == CblasRowMajor) != transposes(trans);
  const int64_t least = which.call.routine.family == Family::kGemv ? 1 : 0;
  const int64_t ld = std::max(least, by_rows ? columns : rows) * inner_stride +
                     (inner_stride < 0 ? -spacing.padding : spacing.padding);
  const int64_t batch_stride = spacing.batch_step * (ld * (by_rows ? rows : columns) + spacing.padding);
  return {rows, columns, by_rows ? ld : inner_stride, by_rows ? inner_stride : ld, which.shape.count, batch_stride};
}

View vector_view(int64_t size, const Spacing& spacing) { return {size, 1, spacing.increment, 0}; }

View view_of_a(const Case& which) {
  const Family family = which.call.routine.family;
  if (family == Family::kDot) return {1, which.shape.k, 0, which.a.increment};
  if (family == Family::kConversion) return vector_view(which.shape.m, which.a);
  return matrix_view(which, which.shape.m, which.shape.k, which.call.transa, which.a);
}

View view_of_b(const Case& which) {
  const Family family = which.call.routine.family;
  if (family == Family::kGemv || !has_matrices(family)) return vector_view(which.shape.k, which.b);
  return matrix_view(which, which.shape.k, which.shape.n, which.call.transb, which.b,
                     family == Family::kLinear ? which.b.increment : 1);
}

View view_of_c(const Case& which) {
  const Family family = which.call.routine.family;
  if (family == Family::kGemv || !has_matrices(family)) return vector_view(which.shape.m, which.c);
  return matrix_view(which, which.shape.m, which.shape.n, CblasNoTrans, which.c);
}

// A bf16 value.
double draw_value(std::minstd_rand& engine, Values values) {
  const int64_t bits = engine() >> 4;
  if (values != Values::kReals) return bits % 9 - 4;
  const int64_t magnitude = (128 + bits % 128) << (bits / 256 % 13);
  return ((bits & 128) != 0 ? -magnitude : magnitude) * kQuantum;
}

void fill_input(Operand& input, Values values, std::minstd_rand& engine) {
  const View& view = input.view();
  // A wide input is a little off its bf16 value, to either side, so that it has to be rounded to nearest.
  const double offset = input.element_size() > 2 ? 0x1p-10 : 0;
  for_each_index(view, [&](Index at) {
    const double value = draw_value(engine, values);
    input.set(at, value * (at.row % 2 == at.column % 2 ? 1 + offset : 1 - offset));
  });
  if (values != Values::kNonFinite || view.count * view.rows * view.columns == 0) return;
  // Tails are where a kernel may multiply a stray value by zero.
  const auto near_end = [&](int64_t size) -> int64_t {
    return size - 1 - engine() % (engine() % 2 == 0 ? size : std::min<int64_t>(size, 4));
  };
  input.set({0, near_end(view.rows), near_end(view.columns)}, std::array{kInfinity, -kInfinity, kNan}[engine() % 3]);
}

// The rows of A or the columns of B, rounded to bf16.
class Lines {
 public:
  Lines(const Operand& operand, bool are_columns)
      : operand_(operand),
        are_columns_(are_columns),
        lines_(are_columns ? operand.view().columns : operand.view().rows),
        length_(are_columns ? operand.view().rows : operand.view().columns),
        quanta_(operand.view().count * lines_ * length_),
        is_finite_(operand.view().count * lines_, true) {
    for_each_index({lines_, length_, 0, 0, operand.view().count}, [&](Index at) {
      const double element = value(at.product, at.row, at.column);
      if (std::isfinite(element)) {
        quanta_[(at.product * lines_ + at.row) * length_ + at.column] = static_cast<int32_t>(element / kQuantum);
      } else {
        is_finite_[at.product * lines_ + at.row] = false;
      }
    });
  }

  int64_t length() const { return length_; }
  bool is_finite(int64_t product, int64_t line) const { return is_finite_[product * lines_ + line]; }
  const int32_t* quanta(int64_t product, int64_t line) const {
    return quanta_.data() + (product * lines_ + line) * length_;
  }
  double value(int64_t product, int64_t line, int64_t step) const {
    const double stored = operand_.get(are_columns_ ? Index{product, step, line} : Index{product, line, step});
    return operand_.element_size() > 2 ? nearest_bf16(stored) : stored;
  }

 private:
  const Operand& operand_;
  bool are_columns_;
  int64_t lines_;
  int64_t length_;
  std::vector<int32_t> quanta_;
  std::vector<bool> is_finite_;
};

struct Sum {
  double value = 0;
  double magnitude = 0;

  void add(double term) {
    value += term;
    magnitude += std::abs(term);
  }
};

Sum dot(const Lines& a, const Lines& b, Index at, bool with_magnitude) {
  if (!a.is_finite(at.product, at.row) || !b.is_finite(at.product, at.column)) {
    Sum sum;
    for (int64_t l = 0; l < a.length(); ++l) {
      sum.add(a.value(at.product, at.row, l) * b.value(at.product, at.column, l));
    }
    return sum;
  }
  const int32_t* row = a.quanta(at.product, at.row);
  const int32_t* column = b.quanta(at.product, at.column);
  int64_t value = 0;
  int64_t magnitude = 0;
  for (int64_t l = 0; l < a.length(); ++l) value += int64_t{row[l]} * column[l];
  for (int64_t l = 0; with_magnitude && l < a.length(); ++l) magnitude += std::abs(int64_t{row[l]} * column[l]);
  return {value * kQuantum * kQuantum, magnitude * kQuantum * kQuantum};
}

bool is_acceptable(double got, double expected, double bound, Type type) {
  if (std::isnan(expected)) return std::isnan(got);
  if (std::isinf(expected) || !std::isfinite(bound)) return got == expected;
  if (type == Type::kBf16) return nearest_bf16(expected - bound) <= got && got <= nearest_bf16(expected + bound);
  return std::abs(got - expected) <= bound;
}

}  // namespace

double activate(bfblas_activation activation, double value) {
  if (activation == BFBLAS_IDENTITY || std::isnan(value)) return value;
  if (activation == BFBLAS_RELU || std::isinf(value)) return std::max(value, 0.0);
  if (activation == BFBLAS_GELU) return value * std::erfc(-value / std::numbers::sqrt2) / 2;
  return value / (1 + std::exp(-value));
}

double activation_error(bfblas_activation activation, double value) {
  const bool is_exact = activation == BFBLAS_IDENTITY || activation == BFBLAS_RELU || !std::isfinite(value);
  return is_exact ? 0 : 1e-6 * std::max(1.0, std::abs(value));
}

Trial::Trial(const Case& which)
    : case_(which),
      call_(which.call),
      alpha_(call_.routine.family == Family::kScal ? 0 : call_.alpha),
      beta_(call_.routine.family == Family::kScal ? call_.alpha : call_.beta),
      a_(call_.a.type, view_of_a(which), which.placement, kNanFiller),
      b_(call_.b.type, view_of_b(which), which.placement, kNanFiller),
      c_(call_.c.type, view_of_c(which), which.placement, kCanary),
      bias_(Type::kFloat, {1, which.has_bias ? which.shape.n : 0, 0, 1}, which.placement, kNanFiller) {
  fill_operands();
  fill_call();
}

void Trial::fill_operands() {
  std::minstd_rand engine(case_.seed + 1);
  const Family family = call_.routine.family;
  if (alpha_ != 0) {
    fill_input(a_, case_.values, engine);
    fill_input(b_, case_.values, engine);
  }
  if (family == Family::kConversion) b_.set({}, 1);
  for_each_index(bias_.view(), [&](Index at) { bias_.set(at, draw_value(engine, case_.values)); });

  const bool is_read = beta_ != 0 || family == Family::kScal;
  for_each_index(c_.view(), [&](Index at) {
    initial_values_.push_back(is_read ? draw_value(engine, case_.values) : kNan);
    if (is_written(at)) c_.set(at, initial_values_.back());
  });
  initial_output_ = output();
}

void Trial::fill_call() {
  const Family family = call_.routine.family;
  const auto as_matrix = [&](Argument& argument, const Operand& operand, CBLAS_TRANSPOSE trans) {
    const View& view = operand.view();
    const bool by_rows = (call_.order == CblasRowMajor) != transposes(trans);
    argument = {operand.address({}), argument.type, by_rows ? view.row_stride : view.column_stride, view.batch_stride};
  };
  const auto as_vector = [](Argument& argument, const Operand& operand, const Spacing& spacing) {
    argument = {operand.lowest_address(), argument.type, spacing.increment};
  };

  const auto [m, n, k, count] = case_.shape;
  std::tie(call_.m, call_.n, call_.k, call_.count) = std::tie(m, n, k, count);
  as_matrix(call_.a, a_, call_.transa);
  as_matrix(call_.b, b_, call_.transb);
  as_matrix(call_.c, c_, CblasNoTrans);
  if (family == Family::kGemv || !has_matrices(family)) {
    as_vector(call_.b, b_, case_.b);
    as_vector(call_.c, c_, case_.c);
  }
  if (family == Family::kGemv) {
    call_.n = k;
    if (transposes(call_.transa)) std::swap(call_.m, call_.n);
  }
  if (!has_matrices(family)) {
    as_vector(call_.a, a_, case_.a);
    call_.n = family == Family::kDot ? k : m;
  }
  if (family == Family::kLinear) {
    call_.b.ld = b_.view().column_stride;
    call_.b.stride = b_.view().row_stride;
    if (case_.has_bias) call_.bias = reinterpret_cast<const float*>(bias_.address({}));
  }
}

bool Trial::is_written(Index at) const {
  if (call_.routine.family == Family::kGemv) return case_.shape.k > 0;
  if (call_.routine.family != Family::kGemmt) return true;
  return call_.uplo == CblasUpper ? at.row <= at.column : at.row >= at.column;
}

void Trial::run(void* library) {
  std::ranges::copy(initial_output_, c_.bytes().begin());
  invoke(call_, library);
}

std::vector<std::byte> Trial::output() const { return {c_.bytes().begin(), c_.bytes().end()}; }

std::string Trial::fault() const {
  std::string what = first_wrong_element();
  if (what.empty() && !rest_is_untouched()) what = "wrote outside the output";
  return what.empty() ? what : describe(call_) + ": " + what;
}

std::string Trial::first_wrong_element() const {
  // GELU and SiLU are nowhere steeper.
  constexpr double kSteepestSlope = 1.13;
  const bool is_exact = case_.values != Values::kReals;
  const double relative_bound = is_exact ? 0 : (case_.shape.k + 2) * 0x1p-23;
  const double slope = activation_error(call_.activation, 0) == 0 ? 1 : kSteepestSlope;
  const Lines rows(a_, false);
  const Lines columns(b_, true);

  std::string what;
  auto initial = initial_values_.begin();
  for_each_index(c_.view(), [&](Index at) {
    const double old = *initial++;
    if (!is_written(at) || !what.empty()) return;
    Sum sum;
    if (alpha_ != 0) {
      const Sum product = dot(rows, columns, at, !is_exact);
      sum = {alpha_ * product.value, std::abs(alpha_) * product.magnitude};
    }
    if (beta_ != 0) sum.add(beta_ * old);
    if (case_.has_bias) sum.add(bias_.get({0, 0, at.column}));

    const double expected = activate(call_.activation, sum.value);
    const double bound = slope * relative_bound * sum.magnitude + activation_error(call_.activation, sum.value);
    if (is_acceptable(c_.get(at), expected, bound, call_.c.type)) return;
    std::ostringstream text;
    text.precision(9);
    text << "product " << at.product << " row " << at.row << " column " << at.column << " is " << c_.get(at) << ", not "
         << expected << " +- " << bound;
    what = text.str();
  });
  return what;
}

bool Trial::rest_is_untouched() const {
  std::vector<std::byte> allowed = initial_output_;
  for_each_index(c_.view(), [&](Index at) {
    const std::byte* element = c_.address(at);
    if (is_written(at)) std::copy_n(element, c_.element_size(), &allowed[element - c_.bytes().data()]);
  });
  return std::memcmp(allowed.data(), c_.bytes().data(), allowed.size()) == 0;
}

std::string fault_in(const Case& which) {
  Trial trial(which);
  trial.run();
  return trial.fault();
}

}  // namespace bfblas::test
