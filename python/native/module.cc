// What bfblas._native exports. _native.pyi gives the types.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include "matmul.h"
#include "transformer.h"
#include "weights.h"

namespace bfblas::python {
namespace {

using nb::literals::operator""_a;
using Rows = nb::ndarray<const Index, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

constexpr const char* kMatmulHelp = R"(Multiplies bfloat16 arrays by the rules of numpy.matmul, summing in float32.

The result is float32, unless `dtype` or `out` says bfloat16.)";

nb::object numpy_matmul(nb::handle a, nb::handle b, nb::handle out, nb::handle dtype) {
  nb::object result = matmul(numpy_host(), a, b, out, dtype, false);
  // NumPy gives the product of two vectors as a scalar.
  if (out.is_none() && nb::cast<int>(result.attr("ndim")) == 0) return result[nb::tuple()];
  return result;
}

void define_weights(nb::module_& module) {
  nb::class_<Weights>(module, "Weights")
      .def_static(
          "from_array", [](nb::handle matrix) { return Weights(numpy_host(), matrix); }, "weight"_a.none())
      .def_static("from_tensor", [](nb::handle matrix) { return Weights(torch_host(), matrix); })
      .def_prop_ro("outputs", &Weights::outputs)
      .def_prop_ro("inputs", &Weights::inputs)
      .def_prop_ro("nbytes", &Weights::bytes)
      .def(
          "apply",
          [](const Weights& self, nb::handle x, nb::handle bias, int activation, nb::handle out, nb::handle dtype) {
            return self.apply(x, bias, static_cast<bfblas_activation>(activation), out, dtype);
          },
          "x"_a.none(), "bias"_a.none(), "activation"_a = 0, "out"_a = nb::none(), "dtype"_a = nb::none())
      .def("unpack", [](const Weights& self, nb::handle out) { self.unpack(out, nullptr); })
      .def("unpack_rows", [](const Weights& self, nb::handle out, const Rows& rows) {
        if (nb::len(out) != rows.size() || nb::cast<int>(out.attr("ndim")) != 2) {
          raise_value_error("out must have one row for each index");
        }
        self.unpack(out, rows.data());
      });
}

void define(nb::module_& module) {
  // Layers often live until the interpreter ends, which is no leak.
  nb::set_leak_warnings(false);
  module.def("matmul", numpy_matmul, "a"_a.none(), "b"_a.none(), "out"_a = nb::none(), nb::kw_only(),
             "dtype"_a = nb::none(), kMatmulHelp);
  module.def(
      "tensor_matmul",
      [](nb::handle a, nb::handle b, nb::handle out, nb::handle dtype) {
        return matmul(torch_host(), a, b, out, dtype, !out.is_none());
      },
      "a"_a, "b"_a, "add_to"_a.none(), "dtype"_a);
  define_weights(module);
  module.def("attention", attention, "q"_a, "k"_a, "v"_a, "mask"_a.none(), "scale"_a.none(), "causal"_a);
  module.def("rms_norm", rms_norm);

  nb::dict activations;
  activations[nb::none()] = int{BFBLAS_IDENTITY};
  activations["relu"] = int{BFBLAS_RELU};
  activations["gelu"] = int{BFBLAS_GELU};
  activations["silu"] = int{BFBLAS_SILU};
  module.attr("ACTIVATIONS") = activations;

  module.def("use_openmp", [] { check(bfblas_set_threading(BFBLAS_THREADING_OPENMP)); });
  module.def("set_num_threads", bfblas_set_num_threads, "count"_a,
             "Limits the threads of a call, for the whole process. A count below 1 restores the default.");
  module.def("get_num_threads", bfblas_get_num_threads, "The most threads that a call uses.");
  module.def("get_backend", bfblas_get_backend, "The name of the kernels in use.");
  module.def("get_version", bfblas_get_version, "The version of the C library.");
}

}  // namespace
}  // namespace bfblas::python

NB_MODULE(_native, module) { bfblas::python::define(module); }
