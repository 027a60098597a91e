#include "array.h"

#include <algorithm>
#include <utility>

namespace bfblas::python {
namespace {

// Looking an attribute up by an interned name needs no hashing and no allocation.
nb::object intern(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

void read_tuple(const nb::object& tuple, Extents& extents) {
  for (nb::handle item : nb::borrow<nb::tuple>(tuple)) extents.push_back(nb::cast<Index>(item));
}

// The lowest address of an array's elements, and the address after the highest.
std::pair<const std::byte*, const std::byte*> span_of(const Array& array) {
  Index low = 0, high = 1;
  for (int axis = 0; axis < array.shape.size(); ++axis) {
    (array.strides[axis] < 0 ? low : high) += (array.shape[axis] - 1) * array.strides[axis];
  }
  return {array.data + low * bytes_of(array.type), array.data + high * bytes_of(array.type)};
}

class NumpyHost : public Host {
 public:
  explicit NumpyHost(const nb::module_& numpy)
      : Host(numpy.attr("ndarray"), numpy.attr("dtype")(nb::module_::import_("ml_dtypes").attr("bfloat16")),
             numpy.attr("dtype")("float32")),
        empty_(numpy.attr("empty")) {}

 private:
  void read_layout(Array& array) const override {
    // The buffer protocol has no format for bf16, but NumPy serves a request that does not ask for one.
    Py_buffer buffer;
    if (PyObject_GetBuffer(array.owner.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
    array.data = static_cast<std::byte*>(buffer.buf);
    array.writable = !buffer.readonly;
    auto offsets = reinterpret_cast<Index>(buffer.buf);
    for (int axis = 0; axis < buffer.ndim; ++axis) {
      array.shape.push_back(buffer.shape[axis]);
      array.strides.push_back(buffer.strides[axis] / bytes_of(array.type));
      offsets |= buffer.strides[axis];
    }
    array.addressable = offsets % bytes_of(array.type) == 0;
    PyBuffer_Release(&buffer);
  }

  nb::object allocate(nb::handle shape, nb::handle dtype, bool /*same_type*/, nb::handle /*like*/) const override {
    return empty_(shape, dtype);
  }

  std::byte* address_of(nb::handle object) const override {
    Array array;
    array.owner = nb::borrow(object);
    array.type = BFBLAS_BF16;
    read_layout(array);
    return array.data;
  }

  nb::object duplicate(nb::handle array) const override { return array.attr("copy")("C"); }

  nb::object empty_;
};

class TorchHost : public Host {
 public:
  explicit TorchHost(const nb::module_& torch)
      : Host(torch.attr("Tensor"), torch.attr("bfloat16"), torch.attr("float32")),
        contiguous_(torch.attr("contiguous_format")) {}

 private:
  void read_layout(Array& array) const override {
    const nb::handle tensor = array.owner;
    if (tensor.attr(is_cpu_).ptr() != Py_True) raise_value_error("bfblas computes on tensors on the CPU alone");
    array.data = address_of(tensor);
    const auto address = reinterpret_cast<std::uintptr_t>(array.data);
    read_tuple(tensor.attr(shape_), array.shape);
    read_tuple(tensor.attr(stride_)(), array.strides);
    if (!address && array.shape.product() > 0) raise_value_error("a tensor has no memory behind it");
    array.addressable = address % bytes_of(array.type) == 0 && tensor.attr(is_neg_)().ptr() == Py_False;
    array.writable = true;
  }

  nb::object allocate(nb::handle shape, nb::handle dtype, bool same_type, nb::handle like) const override {
    // PyTorch parses a keyword slowly.
    return same_type ? like.attr(new_empty_)(shape) : like.attr(new_empty_)(shape, nb::arg("dtype") = dtype);
  }

  std::byte* address_of(nb::handle tensor) const override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<std::byte*>(nb::cast<std::uintptr_t>(tensor.attr(data_ptr_)()));
  }

  nb::object duplicate(nb::handle array) const override {
    return array.attr("clone")(nb::arg("memory_format") = contiguous_);
  }

  nb::object contiguous_;
  nb::object is_cpu_ = intern("is_cpu"), data_ptr_ = intern("data_ptr"), shape_ = intern("shape"),
             stride_ = intern("stride"), is_neg_ = intern("is_neg"), new_empty_ = intern("new_empty");
};

// A host is never destroyed, since Python may be gone by then. An import can release the GIL, so a guarded static
// could deadlock; at worst two threads make a host each.
template <class Kind>
const Host& host_of(const char* module) {
  static const Host* host = nullptr;
  if (!host) host = new Kind(nb::module_::import_(module));
  return *host;
}

Array result_array(const Host& host, nb::handle out, nb::handle dtype, bfblas_type usual_type, const Extents& shape,
                   const Array& like) {
  if (out.is_none()) return host.empty(shape, dtype.is_none() ? usual_type : host.type_of(dtype, "the result"), like);
  Array array = host.view(out, "out");
  if (!dtype.is_none() && host.type_of(dtype, "the result") != array.type) {
    throw nb::type_error("dtype is not the type of out");
  }
  if (array.shape != shape) raise_value_error("out has shape " + array.shape.text() + ", not " + shape.text());
  if (!array.writable) raise_value_error("out is read-only");
  return array;
}

}  // namespace

void raise_value_error(const std::string& message) { throw nb::value_error(message.c_str()); }

void Extents::push_back(Index value) {
  if (size_ == kMost) raise_value_error("an array has too many axes");
  values_[size_++] = value;
}

Index Extents::product() const {
  Index result = 1;
  for (int axis = 0; axis < size_; ++axis) result *= values_[axis];
  return result;
}

bool Extents::operator==(const Extents& other) const {
  return size_ == other.size_ && std::equal(values_.begin(), values_.begin() + size_, other.values_.begin());
}

nb::object Extents::tuple() const {
  nb::object result = nb::steal(PyTuple_New(size_));
  if (!result.is_valid()) throw nb::python_error();
  for (int axis = 0; axis < size_; ++axis) PyTuple_SetItem(result.ptr(), axis, nb::int_(values_[axis]).release().ptr());
  return result;
}

std::string Extents::text() const { return nb::repr(tuple()).c_str(); }

std::optional<Index> row_stride(const Array& array) {
  const Index length = array.shape.back();
  if (array.shape.product() == 0) return length;
  if (!array.addressable || (length > 1 && array.strides.back() != 1)) return std::nullopt;
  Index stride = length, rows = 1;
  for (int axis = array.shape.size() - 2; axis >= 0; rows *= array.shape[axis--]) {
    if (array.shape[axis] == 1) continue;
    if (rows == 1) stride = array.strides[axis];
    if (stride < length || array.strides[axis] != rows * stride) return std::nullopt;
  }
  return stride;
}

Index row_count(Extents shape) {
  shape.pop_back();
  return shape.product();
}

bool Array::overlaps(const Array& other) const {
  if (shape.product() == 0 || other.shape.product() == 0) return false;
  const auto [begin, end] = span_of(*this);
  const auto [other_begin, other_end] = span_of(other);
  return begin < other_end && other_begin < end;
}

Host::Host(nb::object array_type, nb::object bf16, nb::object f32)
    : array_type_(std::move(array_type)), bf16_(std::move(bf16)), f32_(std::move(f32)), dtype_name_(intern("dtype")) {}

Array Host::view(nb::handle object, const char* name) const {
  if (!PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(array_type_.ptr()))) {
    nb::raise_type_error("%s must be of class %s, not %s", name, nb::type_name(array_type_).c_str(),
                         nb::inst_name(object).c_str());
  }
  Array array;
  array.owner = nb::borrow(object);
  array.type = type_of(object.attr(dtype_name_), name);
  read_layout(array);
  return array;
}

bfblas_type Host::type_of(nb::handle dtype, const char* name) const {
  if (dtype.is(bf16_)) return BFBLAS_BF16;
  if (dtype.is(f32_) || f32_.equal(dtype)) return BFBLAS_F32;
  if (bf16_.equal(dtype)) return BFBLAS_BF16;
  nb::raise_type_error("%s has type %s, which is neither bfloat16 nor float32", name, nb::str(dtype).c_str());
}

Array Host::empty(const Extents& shape, bfblas_type type, const Array& like) const {
  // All but its address is known, and asking PyTorch for the rest would take as long as a small product.
  Array array;
  array.owner = allocate(shape.tuple(), type == BFBLAS_F32 ? f32_ : bf16_, type == like.type, like.owner);
  array.type = type;
  array.data = address_of(array.owner);
  array.shape = array.strides = shape;
  Index stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; stride *= shape[axis--]) array.strides[axis] = stride;
  array.addressable = array.writable = true;
  return array;
}

Array Host::copy(const Array& array) const { return view(duplicate(array.owner), "a copy"); }

Array Host::view_bytes(nb::handle object) const {
  Array array;
  array.owner = nb::borrow(object);
  array.type = BFBLAS_BF16;
  read_layout(array);
  array.addressable = true;
  return array;
}

bool is_boolean_tensor(nb::handle tensor) {
  return tensor.attr("dtype").is(nb::module_::import_("torch").attr("bool"));
}

const Host& numpy_host() { return host_of<NumpyHost>("numpy"); }
const Host& torch_host() { return host_of<TorchHost>("torch"); }

Result::Result(const Host& host, nb::handle out, nb::handle dtype, bfblas_type usual_type, const Extents& shape,
               const Array& like)
    : host_(host), out_(out), array_(result_array(host, out, dtype, usual_type, shape, like)) {}

void Result::detour() { array_ = host_.empty(array_.shape, array_.type, array_); }

nb::object Result::finish() const {
  if (out_.is_none()) return array_.owner;
  if (!out_.is(array_.owner)) out_[nb::ellipsis()] = array_.owner;
  return nb::borrow(out_);
}

}  // namespace bfblas::python
