#include "operands.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <map>
#include <numbers>
#include <random>
#include <stdexcept>
#include <vector>

#include "values.h"

namespace bench {
namespace {

float widen(uint16_t value) { return std::bit_cast<float>(uint32_t{value} << 16); }

void allocate(Matrix& matrix, const Call& call) {
  // malloc's alignment depends on a process's history. Every library gets the same place in a cache line.
  constexpr size_t kLine = 64;
  const auto size = static_cast<size_t>(matrix.type);
  const size_t offset = (static_cast<size_t>(call.offset) + size - 1) / size * size;
  const std::shared_ptr<void> block(std::malloc(matrix.bytes + kLine), std::free);
  if (!block) throw std::bad_alloc();
  const size_t skip = (offset - reinterpret_cast<uintptr_t>(block.get())) % kLine;
  matrix.storage = {block, static_cast<std::byte*>(block.get()) + skip};
}

size_t elements_of(const Matrix& matrix) { return matrix.bytes / static_cast<size_t>(matrix.type); }

void fill(Matrix& matrix, const Values& values) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (matrix.type == Type::kBf16) matrix.data<uint16_t>()[i] = values[i];
    if (matrix.type == Type::kF32) matrix.data<float>()[i] = widen(values[i]);
    if (matrix.type == Type::kF64) matrix.data<double>()[i] = widen(values[i]);
  }
  std::byte* const bytes = matrix.storage.get();
  for (size_t done = values.size() * static_cast<size_t>(matrix.type); done < matrix.bytes; done *= 2) {
    std::memcpy(bytes + done, bytes, std::min(done, matrix.bytes - done));
  }
}

Matrix make_matrix(const Call& call, Type type, int rows, int columns, int transposed, int inc, unsigned seed) {
  const bool by_rows = transposed == call.column_major;
  const int length = std::max(1, by_rows ? columns : rows);
  Matrix matrix;
  matrix.type = type;
  matrix.ld = (call.pow2 != 0 ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(length))) : length) + call.pad;
  matrix.ld *= inc;
  matrix.row_stride = by_rows ? matrix.ld : inc;
  matrix.column_stride = by_rows ? inc : matrix.ld;
  matrix.batch_stride = int64_t{matrix.ld} * (by_rows ? rows : columns);
  matrix.bytes = matrix.batch_stride * call.count * static_cast<size_t>(type);
  allocate(matrix, call);
  fill(matrix, random_values(elements_of(matrix), seed));
  return matrix;
}

}  // namespace

Call parse_call(std::istream& words) {
  static const std::map<std::string, int Call::*> fields = {
      {"m", &Call::m},           {"n", &Call::n},           {"k", &Call::k},
      {"transa", &Call::transa}, {"transb", &Call::transb}, {"column_major", &Call::column_major},
      {"beta", &Call::beta},     {"pad", &Call::pad},       {"pow2", &Call::pow2},
      {"offset", &Call::offset}, {"inc", &Call::inc},       {"count", &Call::count},
      {"gelu", &Call::gelu},     {"cold", &Call::cold},     {"callers", &Call::callers},
      {"alpha", &Call::alpha},   {"fp32", &Call::fp32},     {"openmp", &Call::openmp}};
  Call call;
  for (std::string key, value; std::getline(words >> std::ws, key, '=') && words >> value;) {
    if (key == "routine") {
      call.routine = value;
    } else if (key == "weights") {
      call.weights = value;
    } else if (fields.contains(key) && (std::stoi(value) >= 0 || key == "alpha" || key == "beta")) {
      call.*fields.at(key) = std::stoi(value);
    } else {
      throw std::invalid_argument("bad option " + key);
    }
  }
  if (std::min({call.m, call.n, call.inc, call.count, call.callers}) < 1) throw std::invalid_argument("empty call");
  return call;
}

double Matrix::at(int64_t product, int64_t row, int64_t column) const {
  const int64_t index = product * batch_stride + row * row_stride + column * column_stride;
  if (type == Type::kBf16) return widen(data<uint16_t>()[index]);
  return type == Type::kF32 ? data<float>()[index] : data<double>()[index];
}

Operands make_operands(const Call& call) {
  using enum Type;
  static const std::map<std::string, std::pair<Type, Type>> unusual_types = {
      {"bgemm", {kBf16, kBf16}},    {"bgemv", {kBf16, kBf16}},    {"bscal", {kBf16, kBf16}},
      {"sbstobf16", {kF32, kBf16}}, {"sbdtobf16", {kF64, kBf16}}, {"dbf16tod", {kBf16, kF64}}};
  const std::pair usual_types{call.fp32 != 0 ? kF32 : kBf16, kF32};
  const auto [in, out] = unusual_types.contains(call.routine) ? unusual_types.at(call.routine) : usual_types;
  const int a_inc = call.routine == "sbdot" || is_conversion(call) ? call.inc : 1;
  Operands operands = {.a = make_matrix(call, in, call.m, call.k, call.transa, a_inc, 1),
                       .b = make_matrix(call, in, call.k, call.n, call.transb, call.inc, 2),
                       .c = make_matrix(call, out, call.m, call.n, 0, call.inc, 3),
                       .bias = make_matrix(call, kF32, 1, call.gelu != 0 ? call.n : 0, 0, 1, 4)};
  if (!call.weights.empty()) {
    Matrix& weights = operands.*weights_of(call);
    fill(weights, file_values(elements_of(weights), call.weights));
  }
  return operands;
}

Matrix clone(const Matrix& matrix, const Call& call) {
  Matrix copy = matrix;
  allocate(copy, call);
  std::memcpy(copy.storage.get(), matrix.storage.get(), matrix.bytes);
  return copy;
}

bool computes_product(const Call& call, const Operands& operands, const std::function<void()>& run, int samples) {
  struct Sample {
    int64_t product, row, column;
    double value, bound;
  };
  const auto& [a, b, c, bias] = operands;
  const int64_t elements = int64_t{call.count} * call.m * call.n;
  const double beta = call.routine == "bscal" ? -1 : call.beta;
  // The worst-case bound would pass anything at a huge K, so there errors are taken to add up like a random walk.
  const double roundings = std::min(call.k + 2.0, 8 * std::sqrt(call.k + 2.0));
  const double epsilon = roundings * 0x1p-23 + (c.type == Type::kBf16 ? 0x1p-8 : 0);
  const bool has_result = call.routine != "read" && call.routine != "pack";
  std::vector<Sample> expected;
  std::mt19937_64 random(1);
  for (int64_t s = 0; s < std::min<int64_t>(samples, elements) && has_result; ++s) {
    const int64_t index = s < 2 ? s * (elements - 1) : static_cast<int64_t>(random() % elements);
    const int64_t product = index / call.n / call.m;
    int64_t row = index / call.n % call.m;
    int64_t column = index % call.n;
    if (call.routine.starts_with("sbgemmt") && row > column) std::swap(row, column);
    double value = beta * c.at(product, row, column) + (call.gelu != 0 ? bias.at(0, 0, column) : 0);
    double magnitude = std::abs(value);
    for (int l = 0; l < call.k; ++l) {
      const double term = call.alpha * a.at(product, row, l) * (is_conversion(call) ? 1 : b.at(product, l, column));
      value += term;
      magnitude += std::abs(term);
    }
    if (call.gelu != 0) value *= std::erfc(-value / std::numbers::sqrt2) / 2;
    expected.push_back({product, row, column, value, epsilon * magnitude + call.gelu * 1e-5});
  }
  run();
  return std::ranges::all_of(expected, [&](const Sample& s) {
    return std::abs(operands.c.at(s.product, s.row, s.column) - s.value) <= s.bound;
  });
}

}  // namespace bench
