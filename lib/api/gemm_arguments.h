// The arguments that gemm, gemmt and the batches share: how they are checked, and how they become a Problem.
#pragma once

#include "lib/api/call.h"
#include "lib/problem.h"

namespace bfblas {

struct GemmArguments {
  int order, transa, transb;
  Index m, n, k;
  float alpha;
  const bf16* a;
  Index lda;
  const bf16* b;
  Index ldb;
  float beta;
  void* c;
  Index ldc;
  Type c_type;
};

struct GemmNumbers {
  Argument transa, transb, m, n, a, lda, b, ldb;
};

// OpenBLAS numbers a row-major gemm as the column-major call that it becomes, in which A and B have changed places.
inline constexpr GemmNumbers kColumnMajorNumbers = {{"transa", 1}, {"transb", 2}, {"m", 3}, {"n", 4},
                                                    {"a", 7},      {"lda", 8},    {"b", 9}, {"ldb", 10}};
inline constexpr GemmNumbers kRowMajorNumbers = {{"transa", 2}, {"transb", 1}, {"m", 4}, {"n", 3},
                                                 {"a", 9},      {"lda", 10},   {"b", 7}, {"ldb", 8}};

inline const GemmNumbers& gemm_numbers(int order) {
  return order == CblasRowMajor ? kRowMajorNumbers : kColumnMajorNumbers;
}

// Puts the operands in their places: a column-major product is the row-major product of B and A.
inline void bind_operands(Problem& problem, int order, const bf16* a, const bf16* b, void* c) {
  problem.a.data = order == CblasRowMajor ? a : b;
  problem.b.data = order == CblasRowMajor ? b : a;
  problem.out.data = c;
}

inline bool surely_fits(const GemmArguments& given) {
  return (given.m | given.n | given.k | given.lda | given.ldb | given.ldc) < kSurelyFits;
}

// Checks all but the pointers. The problem means nothing if the call has a fault.
template <bool SurelyFits = false>
[[gnu::always_inline]] inline Problem check_shape(auto& call, const GemmArguments& given, const GemmNumbers& numbers) {
  const bool row_major = call.is_row_major(given.order);
  const bool a_along = call.is_transposed(numbers.transa, given.transa) != row_major;
  const bool b_along = call.is_transposed(numbers.transb, given.transb) == row_major;
  const Index m = given.m, n = given.n, k = given.k;
  call.require_at_least(numbers.m, m, 0);
  call.require_at_least(numbers.n, n, 0);
  call.require_at_least({"k", 5}, k, 0);
  call.require_at_least(numbers.lda, given.lda, a_along ? k : m);
  call.require_at_least(numbers.ldb, given.ldb, b_along ? k : n);
  call.require_at_least({"ldc", 13}, given.ldc, row_major ? n : m);

  const Operand a = {given.a, a_along ? given.lda : 1, a_along ? 1 : given.lda};
  const Operand b = {given.b, b_along ? given.ldb : 1, b_along ? 1 : given.ldb};
  const Output out = {given.c, given.ldc, 1, given.alpha, given.beta, nullptr, given.c_type, {}, {}};
  const Problem problem = row_major ? Problem{m, n, k, a, b, out} : Problem{n, m, k, b, a, out};
  if (!SurelyFits && !surely_fits(given)) [[unlikely]] {
    if (has_products(problem)) {
      call.require_extent(numbers.lda, a_along ? m : k, given.lda, a_along ? k : m, 2);
      call.require_extent(numbers.ldb, b_along ? n : k, given.ldb, b_along ? k : n, 2);
    }
    call.require_extent({"ldc", 13}, problem.m, given.ldc, problem.n, given.c_type == Type::kF32 ? 4 : 2);
  }
  return problem;
}

// Only an operand that would be used must exist.
[[gnu::always_inline]] inline void check_pointers(auto& call, const Problem& problem, const GemmNumbers& numbers,
                                                  const void* a, const void* b, const void* c) {
  if (a && b && c) [[likely]]
    return;
  if (has_products(problem)) {
    call.require_pointer(numbers.a, a);
    call.require_pointer(numbers.b, b);
  }
  if (writes_output(problem)) call.require_pointer({"c", 12}, c);
}

}  // namespace bfblas
