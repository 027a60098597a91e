// One description of the arguments of every routine, and the means to send it through any form of the ABI.
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "bfblas.h"
#include "tests/support/operand.h"

namespace bfblas::test {

enum class Form { kCblas, kCblas64, kFortran, kFortran64 };
inline constexpr std::array kForms{Form::kCblas, Form::kCblas64, Form::kFortran, Form::kFortran64};
constexpr bool is_fortran(Form form) { return form == Form::kFortran || form == Form::kFortran64; }
constexpr bool is_64_bit(Form form) { return form == Form::kCblas64 || form == Form::kFortran64; }

// Routines of one family take the same list of arguments.
enum class Family { kGemm, kGemmt, kBatch, kStridedBatch, kGemv, kDot, kScal, kConversion, kLinear };

constexpr bool has_matrices(Family family) {
  return family != Family::kDot && family != Family::kScal && family != Family::kConversion;
}

struct Routine {
  std::string_view name;
  // What xerbla_ is told.
  std::string_view reported_as;
  Family family;
  Type input;
  Type output;

  bool operator==(const Routine&) const = default;
};

inline constexpr Routine kSbgemm{"sbgemm", "SBGEMM ", Family::kGemm, Type::kBf16, Type::kFloat};
inline constexpr Routine kBgemm{"bgemm", "BGEMM ", Family::kGemm, Type::kBf16, Type::kBf16};
inline constexpr Routine kSbgemmt{"sbgemmt", "SBGEMMT ", Family::kGemmt, Type::kBf16, Type::kFloat};
inline constexpr Routine kSbgemmtr{"sbgemmtr", "SBGEMMT ", Family::kGemmt, Type::kBf16, Type::kFloat};
inline constexpr Routine kBatch{"sbgemm_batch", "SBGEMM ", Family::kBatch, Type::kBf16, Type::kFloat};
inline constexpr Routine kStridedBatch{"sbgemm_batch_strided", "SBGEMM ", Family::kStridedBatch, Type::kBf16,
                                       Type::kFloat};
inline constexpr Routine kSbgemv{"sbgemv", "SBGEMV ", Family::kGemv, Type::kBf16, Type::kFloat};
inline constexpr Routine kBgemv{"bgemv", "BGEMV ", Family::kGemv, Type::kBf16, Type::kBf16};
inline constexpr Routine kSbdot{"sbdot", "SBDOT ", Family::kDot, Type::kBf16, Type::kFloat};
inline constexpr Routine kBscal{"bscal", "BSCAL ", Family::kScal, Type::kBf16, Type::kBf16};
inline constexpr Routine kSbstobf16{"sbstobf16", "SBSTOBF16 ", Family::kConversion, Type::kFloat, Type::kBf16};
inline constexpr Routine kSbdtobf16{"sbdtobf16", "SBDTOBF16 ", Family::kConversion, Type::kDouble, Type::kBf16};
inline constexpr Routine kSbf16tos{"sbf16tos", "SBF16TOS ", Family::kConversion, Type::kBf16, Type::kFloat};
inline constexpr Routine kDbf16tod{"dbf16tod", "DBF16TOD ", Family::kConversion, Type::kBf16, Type::kDouble};
inline constexpr Routine kMklGemm{"gemm_bf16bf16f32", "SBGEMM ", Family::kGemm, Type::kBf16, Type::kFloat};
// bfblas_pack, bfblas_linear and bfblas_free in a row. Each call chooses its own types.
inline constexpr Routine kLinear{"linear", "", Family::kLinear, Type::kBf16, Type::kFloat};

inline constexpr std::array kRoutines{kSbgemm,   kBgemm,    kSbgemmt, kSbgemmtr, kBatch,     kStridedBatch,
                                      kSbgemv,   kBgemv,    kSbdot,   kBscal,    kSbstobf16, kSbdtobf16,
                                      kSbf16tos, kDbf16tod, kMklGemm, kLinear};

bool has_form(const Routine& routine, Form form);

struct Argument {
  void* data = nullptr;
  Type type = Type::kBf16;
  // The leading dimension of a matrix, or the increment of a vector.
  int64_t ld = 0;
  // Between the products of a batch. For the weights of a linear layer, ld is n_stride and this is k_stride.
  int64_t stride = 0;
};

// Inputs are a, then b, and c is the output: gemv has x in b, and dot's result is stored in c.
struct Call {
  Routine routine = kSbgemm;
  Form form = Form::kCblas;
  CBLAS_ORDER order = CblasColMajor;
  CBLAS_UPLO uplo = CblasUpper;
  CBLAS_TRANSPOSE transa = CblasNoTrans;
  CBLAS_TRANSPOSE transb = CblasNoTrans;
  bool lower_case = false;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t count = 1;
  float alpha = 1;
  float beta = 0;
  Argument a = {};
  Argument b = {};
  Argument c = {};
  const float* bias = nullptr;
  bfblas_activation activation = BFBLAS_IDENTITY;
};

constexpr bool transposes(CBLAS_TRANSPOSE trans) { return trans == CblasTrans || trans == CblasConjTrans; }

std::string symbol_name(const Call& call);
std::string describe(const Call& call);

// `library` is a dlopen handle.
void invoke(const Call& call, void* library = RTLD_DEFAULT);
// One call of sbgemm_batch, in the form and order of the first group.
void invoke_batch(std::span<const Call> groups, void* library = RTLD_DEFAULT);

}  // namespace bfblas::test
