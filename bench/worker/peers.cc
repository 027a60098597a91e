// The peers that have no BLAS interface. Their C ABIs are spelled out here, so that no header of theirs is needed.
#include <array>
#include <cstdlib>

#include "routines.h"

namespace bench {
namespace {

// oneDNN 3: every object is an opaque pointer, made by a function that returns a status.
class OneDnn {
 public:
  OneDnn(const Library& library, const Call& call, const Operands& operands)
      : library_(library),
        operands_(operands),
        execute_(library.get<int(void*, void*, int, const Argument*)>("dnnl_primitive_execute")),
        wait_(library.get<int(void*)>("dnnl_stream_wait")) {
    void* const engine = create("engine", "engine_create", kCpuEngine, size_t{0});
    stream_ = create("stream", "stream_create", engine, kInOrder);
    // Its fast kernels want a row-major result, so a column-major product is given transposed.
    const bool flip = call.column_major != 0;
    const Matrix& source = flip ? operands.b : operands.a;
    const Matrix& weights = flip ? operands.a : operands.b;
    const auto [m, n] = flip ? std::pair{call.n, call.m} : std::pair{call.m, call.n};
    void* const source_layout = layout(source, m, call.k, flip);
    void* const weights_layout = layout(weights, call.k, n, flip);
    void* const result_layout = layout(operands.c, m, n, flip);

    void* const attributes = create("primitive_attr", "primitive_attr_create");
    if (call.beta != 0) {
      void* const sum = create("post_ops", "post_ops_create");
      invoke("post_ops_append_sum", sum, static_cast<float>(call.beta), 0, kF32);
      invoke("primitive_attr_set_post_ops", attributes, sum);
    }
    const bool packed = call.routine == "linear";
    void* const wanted_layout = packed ? create("memory_desc", "memory_desc_create_with_tag", 2, Dims{call.k, n}.data(),
                                                type_of(weights), kAnyFormat)
                                       : weights_layout;
    void* const plan = create("primitive_desc", "matmul_primitive_desc_create", engine, source_layout, wanted_layout,
                              nullptr, result_layout, attributes);
    matmul_ = create("primitive", "primitive_create", plan);

    const auto memory = [&](void* of, auto data) { return create("memory", "memory_create", of, engine, data); };
    void* weights_memory = memory(weights_layout, weights.data<void>());
    if (packed) {
      void* const chosen = library.get<void*(void*, int, int)>("dnnl_primitive_desc_query_md")(plan, kQueryWeights, 0);
      const std::array<Argument, 2> from_to = {
          {{kSource, weights_memory}, {kResult, memory(chosen, kLibraryAllocates)}}};
      void* const reorder =
          create("primitive_desc", "reorder_primitive_desc_create", weights_layout, engine, chosen, engine, nullptr);
      execute_(create("primitive", "primitive_create", reorder), stream_, 2, from_to.data());
      wait_(stream_);
      weights_memory = from_to[1].memory;
    }
    arguments_ = {{{kSource, memory(source_layout, source.data<void>())},
                   {kWeights, weights_memory},
                   {kResult, memory(result_layout, operands.c.data<void>())}}};
  }

  void run() const {
    execute_(matmul_, stream_, 3, arguments_.data());
    wait_(stream_);
  }

 private:
  using Dims = std::array<int64_t, 12>;
  struct Argument {
    int role;
    void* memory;
  };
  static constexpr int kCpuEngine = 1, kInOrder = 1, kBf16 = 2, kF32 = 3, kAnyFormat = 1, kQueryWeights = 131;
  static constexpr int kSource = 1, kResult = 17, kWeights = 33;
  static constexpr intptr_t kLibraryAllocates = -1;

  static int type_of(const Matrix& matrix) { return matrix.type == Type::kBf16 ? kBf16 : kF32; }

  template <class... Arguments>
  void invoke(const std::string& name, Arguments... arguments) {
    if (library_.get<int(Arguments...)>(("dnnl_" + name).c_str())(arguments...) != 0) throw Unsupported(name);
  }

  template <class... Arguments>
  void* create(const std::string& kind, const std::string& name, Arguments... arguments) {
    void* object = nullptr;
    invoke(name, &object, arguments...);
    // Each object keeps the earlier ones alive, so they are destroyed in reverse order.
    objects_ = {object, [destroy = library_.get<int(void*)>(("dnnl_" + kind + "_destroy").c_str()),
                         earlier = objects_](void* doomed) { destroy(doomed); }};
    return object;
  }

  void* layout(const Matrix& matrix, int rows, int columns, bool flip) {
    Dims strides = {matrix.row_stride, matrix.column_stride};
    if (flip) std::swap(strides[0], strides[1]);
    return create("memory_desc", "memory_desc_create_with_strides", 2, Dims{rows, columns}.data(), type_of(matrix),
                  strides.data());
  }

  Library library_;
  Operands operands_;
  int (*execute_)(void*, void*, int, const Argument*);
  int (*wait_)(void*);
  std::shared_ptr<void> objects_;
  void* stream_ = nullptr;
  void* matmul_ = nullptr;
  std::array<Argument, 3> arguments_ = {};
};

}  // namespace

BoundCall bind_onednn(const Library& library, const Call& call, const Operands& operands) {
  if (call.alpha != 1) throw Unsupported("alpha");
  return [matmul = std::make_shared<OneDnn>(library, call, operands)] { matmul->run(); };
}

BoundCall bind_aocl(const Library& library, const Call& call, const Operands& o) {
  using Size = int64_t;
  if (call.fp32 != 0) throw Unsupported("fp32");
  const char order = call.column_major != 0 ? 'c' : 'r';
  const char transa = call.transa != 0 ? 't' : 'n';
  const char transb = call.transb != 0 ? 't' : 'n';
  const bool packed = call.routine == "linear";
  std::shared_ptr<void> b = o.b.storage;
  if (packed) {
    const size_t bytes = library.get<size_t(char, char, char, Size, Size, void*)>(
        "aocl_get_reorder_buf_size_bf16bf16f32of32")(order, transb, 'B', call.k, call.n, nullptr);
    b = {std::aligned_alloc(64, (bytes + 63) / 64 * 64), std::free};
    library.get<void(char, char, char, void*, void*, Size, Size, Size, void*)>("aocl_reorder_bf16bf16f32of32")(
        order, transb, 'B', o.b.data<void>(), b.get(), call.k, call.n, o.b.ld, nullptr);
  }
  auto* const gemm = library.get<void(char, char, char, Size, Size, Size, float, void*, Size, char, void*, Size, char,
                                      float, float*, Size, void*)>("aocl_gemm_bf16bf16f32of32");
  return [=] {
    gemm(order, transa, transb, call.m, call.n, call.k, static_cast<float>(call.alpha), o.a.data<void>(), o.a.ld, 'n',
         b.get(), o.b.ld, packed ? 'r' : 'n', static_cast<float>(call.beta), o.c.data<float>(), o.c.ld, nullptr);
  };
}

}  // namespace bench
