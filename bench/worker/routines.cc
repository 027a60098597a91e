#include "routines.h"

#include <bfblas.h>

#include <bit>
#include <vector>

namespace bench {
namespace {

using Half = bfblas_bf16;

CBLAS_ORDER order(const Call& call) { return call.column_major != 0 ? CblasColMajor : CblasRowMajor; }
CBLAS_TRANSPOSE transpose(int transposed) { return transposed != 0 ? CblasTrans : CblasNoTrans; }

template <class T>
T scalar(int value) {
  if constexpr (std::is_same_v<T, Half>) return std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16;
  return static_cast<T>(value);
}

template <class Function, class... Arguments>
BoundCall bound(Function* function, const Operands& operands, Arguments... arguments) {
  return [=, alive = operands] { function(arguments...); };
}

// Looks a routine up with the type that its arguments spell out.
template <class... Arguments>
BoundCall bound(const Library& library, const std::string& name, const Operands& operands, Arguments... arguments) {
  return bound(library.get<void(Arguments...)>(name.c_str()), operands, arguments...);
}

template <class In, class Out>
BoundCall gemm(const Library& library, const std::string& name, const Call& call, const Operands& o) {
  std::vector<BoundCall> products;
  products.reserve(call.count);
  for (int i = 0; i < call.count; ++i) {
    products.push_back(bound(library, name, o, order(call), transpose(call.transa), transpose(call.transb), call.m,
                             call.n, call.k, scalar<Out>(call.alpha), o.a.data<In>(i), o.a.ld, o.b.data<In>(i), o.b.ld,
                             scalar<Out>(call.beta), o.c.data<Out>(i), o.c.ld));
  }
  if (call.count == 1) return products.front();
  return [products] {
    for (const BoundCall& product : products) product();
  };
}

template <class Out>
BoundCall gemv(const Library& library, const std::string& name, const Call& call, const Operands& o) {
  const auto [rows, columns] = call.transa != 0 ? std::pair{call.k, call.m} : std::pair{call.m, call.k};
  return bound(library, name, o, order(call), transpose(call.transa), rows, columns, scalar<Out>(call.alpha),
               o.a.data<Half>(), o.a.ld, o.b.data<Half>(), static_cast<int>(o.b.row_stride), scalar<Out>(call.beta),
               o.c.data<Out>(), static_cast<int>(o.c.row_stride));
}

BoundCall batch(const Library& library, const Call& call, const Operands& o) {
  std::vector<const Half*> a;
  std::vector<const Half*> b;
  std::vector<float*> c;
  for (int i = 0; i < call.count; ++i) {
    a.push_back(o.a.data<Half>(i));
    b.push_back(o.b.data<Half>(i));
    c.push_back(o.c.data<float>(i));
  }
  return [=, function = library.get<decltype(cblas_sbgemm_batch)>("cblas_sbgemm_batch")]() mutable {
    const CBLAS_TRANSPOSE transa = transpose(call.transa);
    const CBLAS_TRANSPOSE transb = transpose(call.transb);
    const auto alpha = scalar<float>(call.alpha);
    const auto beta = scalar<float>(call.beta);
    function(order(call), &transa, &transb, &call.m, &call.n, &call.k, &alpha, a.data(), &o.a.ld, b.data(), &o.b.ld,
             &beta, c.data(), &o.c.ld, 1, &call.count);
  };
}

using PackedWeights = std::unique_ptr<bfblas_weights, decltype(&bfblas_free)>;

// Gives a function that packs B.
auto packer(const Library& library, const Call& call, const Operands& o) {
  return [=, pack = library.get<decltype(bfblas_pack)>("bfblas_pack"),
          release = library.get<decltype(bfblas_free)>("bfblas_free")] {
    bfblas_weights* weights = nullptr;
    if (pack(&weights, BFBLAS_BF16, o.b.data<Half>(), call.n, call.k, o.b.column_stride, o.b.row_stride) !=
        BFBLAS_SUCCESS) {
      throw std::runtime_error("bfblas_pack failed");
    }
    return PackedWeights(weights, release);
  };
}

BoundCall linear(const Library& library, const Call& call, const Operands& o) {
  const std::shared_ptr<bfblas_weights> owner = packer(library, call, o)();
  return [=, function = library.get<decltype(bfblas_linear)>("bfblas_linear")] {
    function(owner.get(), call.m, BFBLAS_BF16, o.a.data<Half>(), o.a.ld,
             call.gelu != 0 ? o.bias.data<float>() : nullptr, call.gelu != 0 ? BFBLAS_GELU : BFBLAS_IDENTITY,
             BFBLAS_F32, o.c.data<float>(), o.c.ld);
  };
}

// The yardstick for gemv: one pass over whole cache lines with the widest loads there are.
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
void plain_read(std::byte* bytes, size_t size, float* sink) {
  using Line = uint32_t __attribute__((vector_size(64), may_alias));
  void* start = bytes;
  if (std::align(sizeof(Line), sizeof(Line), start, size) == nullptr) return;
  const auto* lines = static_cast<const Line*>(start);
  Line all = {};
  for (size_t i = 0; i + 4 <= size / sizeof(Line); i += 4) all |= lines[i] | lines[i + 1] | lines[i + 2] | lines[i + 3];
  uint32_t bits = 0;
  for (int lane = 0; lane < 16; ++lane) bits |= all[lane];
  *sink = static_cast<float>(bits);
}

}  // namespace

BoundCall bind_routine(const Library& library, const Call& call, const Operands& o) {
  const std::string& routine = call.routine;
  const std::string name = "cblas_" + routine;
  if (routine == "linear" && (call.transa + call.column_major != 0 || call.alpha != 1 || call.beta != 0)) {
    throw std::invalid_argument("a linear layer is row-major, with transa N, alpha 1 and beta 0");
  }
  if (routine == "sbgemm" || routine == "linear") {
    if (call.gelu != 0 && !library.has("bfblas_linear")) throw Unsupported("gelu");
    if (library.has("dnnl_engine_create")) return bind_onednn(library, call, o);
    if (library.has("aocl_gemm_bf16bf16f32of32")) return bind_aocl(library, call, o);
  }
  if (call.fp32 != 0) {
    if (routine != "sbgemm") throw Unsupported("fp32");
    return gemm<float, float>(library, "cblas_sgemm", call, o);
  }
  if (routine == "sbgemm") {
    return gemm<Half, float>(library, library.has("cblas_sbgemm") ? name : "cblas_gemm_bf16bf16f32", call, o);
  }
  if (routine == "linear") return linear(library, call, o);
  if (routine == "pack" && call.m == 1) return packer(library, call, o);
  if (routine == "bgemm") return gemm<Half, Half>(library, name, call, o);
  if (routine == "sbgemm_batch") return batch(library, call, o);
  if (routine == "sbgemm_batch_strided") {
    return bound(library, name, o, order(call), transpose(call.transa), transpose(call.transb), call.m, call.n, call.k,
                 scalar<float>(call.alpha), o.a.data<Half>(), o.a.ld, static_cast<int>(o.a.batch_stride),
                 o.b.data<Half>(), o.b.ld, static_cast<int>(o.b.batch_stride), scalar<float>(call.beta),
                 o.c.data<float>(), o.c.ld, static_cast<int>(o.c.batch_stride), call.count);
  }
  if (routine.starts_with("sbgemmt") && call.m == call.n) {
    return bound(library, name, o, order(call), CblasUpper, transpose(call.transa), transpose(call.transb), call.n,
                 call.k, scalar<float>(call.alpha), o.a.data<Half>(), o.a.ld, o.b.data<Half>(), o.b.ld,
                 scalar<float>(call.beta), o.c.data<float>(), o.c.ld);
  }
  if (routine == "sbgemv" && call.n == 1) return gemv<float>(library, name, call, o);
  if (routine == "bgemv" && call.n == 1) return gemv<Half>(library, name, call, o);
  if (routine == "sbdot" && call.m == 1 && call.n == 1) {
    return [=, function = library.get<decltype(cblas_sbdot)>("cblas_sbdot")] {
      *o.c.data<float>() = function(call.k, o.a.data<Half>(), call.inc, o.b.data<Half>(), call.inc);
    };
  }
  if (routine == "bscal" && call.n == 1 && call.k == 0) {
    return bound(library, name, o, call.m, scalar<Half>(-1), o.c.data<Half>(), call.inc);
  }
  if (is_conversion(call) && call.n == 1 && call.k == 1) {
    return bound(library, name, o, call.m, o.a.data<void>(), call.inc, o.c.data<void>(), call.inc);
  }
  if (routine == "read") return [o] { plain_read(o.a.data<std::byte>(), o.a.bytes, o.c.data<float>()); };
  throw std::invalid_argument("no routine " + routine + " of this shape");
}

}  // namespace bench
