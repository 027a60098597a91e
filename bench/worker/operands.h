// A described call, its operands and the check of its result. Every routine is seen as a product
// C = alpha * A * B + beta * C: gemv has n = 1, dot has m = n = 1, a conversion has n = k = 1 and bscal has k = 0.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <istream>
#include <memory>
#include <string>

namespace bench {

// docs/benchmarks.md describes the fields.
struct Call {
  std::string routine = "sbgemm";
  int m = 1, n = 1, k = 1;
  int transa = 0, transb = 0, column_major = 0;
  int alpha = 1, beta = 0;
  int pad = 0, pow2 = 0;
  int offset = 16;
  int inc = 1;
  int count = 1;
  int gelu = 0;
  int cold = 0;
  int callers = 1;
  int fp32 = 0;
  int openmp = 0;
  std::string weights{};
};

inline bool is_conversion(const Call& call) {
  return call.routine == "sbstobf16" || call.routine == "sbdtobf16" || call.routine == "sbf16tos" ||
         call.routine == "dbf16tod";
}

// Reads words of the form key=value.
Call parse_call(std::istream& words);

// Each value is the element's size.
enum class Type : uint8_t { kBf16 = 2, kF32 = 4, kF64 = 8 };

struct Matrix {
  Type type = Type::kBf16;
  int ld = 0;
  int64_t row_stride = 0, column_stride = 0, batch_stride = 0;
  size_t bytes = 0;
  std::shared_ptr<std::byte> storage;

  template <class T>
  [[nodiscard]] T* data(int64_t product = 0) const {
    return reinterpret_cast<T*>(storage.get() + product * batch_stride * static_cast<int>(type));
  }
  [[nodiscard]] double at(int64_t product, int64_t row, int64_t column) const;
};

struct Operands {
  Matrix a, b, c, bias;
};

// The operand that stands for a layer's weights: B, or A where that is the larger and B is not packed.
inline Matrix Operands::* weights_of(const Call& call) {
  return call.routine == "linear" || call.routine == "pack" || call.n >= call.m ? &Operands::b : &Operands::a;
}

Operands make_operands(const Call& call);

// The same values at another address.
Matrix clone(const Matrix& matrix, const Call& call);

// Runs the call once and compares `samples` elements of C, first and last included, with a plain sum.
bool computes_product(const Call& call, const Operands& operands, const std::function<void()>& run, int samples);

}  // namespace bench
