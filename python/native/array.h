// One view of NumPy's arrays and PyTorch's tensors. It is read through Python, so neither is needed to compile.
#pragma once

#include <bfblas.h>
#include <nanobind/nanobind.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace bfblas::python {

namespace nb = nanobind;
using Index = std::int64_t;

// A shape or its strides, kept off the heap because small calls would notice an allocation.
class Extents {
 public:
  // NumPy allows 64 axes, and a vector gains one on its way to being a matrix.
  static constexpr int kMost = 66;

  int size() const { return size_; }
  void push_back(Index value);
  Index pop_back() { return values_[--size_]; }
  Index& operator[](int axis) { return values_[axis]; }
  Index operator[](int axis) const { return values_[axis]; }
  Index back() const { return values_[size_ - 1]; }
  Index product() const;
  bool operator==(const Extents& other) const;
  nb::object tuple() const;
  std::string text() const;

 private:
  int size_ = 0;
  std::array<Index, kMost> values_;
};

constexpr Index bytes_of(bfblas_type type) { return type == BFBLAS_F32 ? 4 : 2; }

struct Array {
  nb::object owner;
  std::byte* data;
  bfblas_type type;
  Extents shape, strides;  // Strides count elements.
  bool addressable;        // The elements are aligned, and memory holds their values as they are.
  bool writable;

  bool overlaps(const Array& other) const;
};

// The distance between an array's rows, if all its leading axes together step through dense rows evenly.
std::optional<Index> row_stride(const Array& array);
Index row_count(Extents shape);

// The library that owns the arrays of a call.
class Host {
 public:
  Host(nb::object array_type, nb::object bf16, nb::object f32);
  virtual ~Host() = default;

  // Raises TypeError, which names the argument, unless the object is an array of bf16 or fp32.
  Array view(nb::handle object, const char* name) const;
  // For a tensor of booleans. The type of the result means nothing.
  Array view_bytes(nb::handle object) const;
  bfblas_type type_of(nb::handle dtype, const char* name) const;
  Array empty(const Extents& shape, bfblas_type type, const Array& like) const;
  // The copy is dense, row-major and addressable.
  Array copy(const Array& array) const;

 private:
  virtual void read_layout(Array& array) const = 0;
  virtual nb::object allocate(nb::handle shape, nb::handle dtype, bool same_type, nb::handle like) const = 0;
  virtual std::byte* address_of(nb::handle array) const = 0;
  virtual nb::object duplicate(nb::handle array) const = 0;

  nb::object array_type_, bf16_, f32_;
  nb::object dtype_name_;
};

const Host& numpy_host();
const Host& torch_host();
bool is_boolean_tensor(nb::handle tensor);

// Where a call computes its result: in `out` itself if the library can write there, and otherwise in a new array.
class Result {
 public:
  // `out` may be None, and so may `dtype`, which then is that of `out` or else `usual_type`.
  Result(const Host& host, nb::handle out, nb::handle dtype, bfblas_type usual_type, const Extents& shape,
         const Array& like);

  const Array& array() const { return array_; }
  // Moves the computation to a new array, which finish() copies to `out`.
  void detour();
  nb::object finish() const;

 private:
  const Host& host_;
  nb::handle out_;
  Array array_;
};

[[noreturn]] void raise_value_error(const std::string& message);

}  // namespace bfblas::python
