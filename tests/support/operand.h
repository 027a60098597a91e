// Strided operands that sit between unreadable pages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace bfblas::test {

enum class Type { kBf16, kFloat, kDouble };

// Against the unreadable page before it, against the one after it, or one element past an aligned address.
enum class Placement { kAtStart, kAtEnd, kUnaligned };

// `count` matrices. Strides are in elements, and may be negative or zero.
struct View {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  int64_t count = 1;
  int64_t batch_stride = 0;
};

struct Index {
  int64_t product = 0;
  int64_t row = 0;
  int64_t column = 0;
};

template <class Visit>
void for_each_index(const View& view, const Visit& visit) {
  for (int64_t product = 0; product < view.count; ++product) {
    for (int64_t row = 0; row < view.rows; ++row) {
      for (int64_t column = 0; column < view.columns; ++column) visit(Index{product, row, column});
    }
  }
}

class Operand {
 public:
  // Every byte starts as `filler`.
  Operand(Type type, const View& view, Placement placement, std::byte filler);

  const View& view() const { return view_; }
  size_t element_size() const { return size_t{2} << static_cast<int>(type_); }
  std::byte* address(Index at) const {
    return origin_ + (at.product * view_.batch_stride + at.row * view_.row_stride + at.column * view_.column_stride) *
                         static_cast<int64_t>(element_size());
  }
  // What BLAS wants for a vector, whichever way it runs.
  std::byte* lowest_address() const { return lowest_; }
  // All that lies between the unreadable pages.
  std::span<std::byte> bytes() const { return bytes_; }

  double get(Index at) const;
  void set(Index at, double value);

 private:
  Type type_;
  View view_;
  std::shared_ptr<void> mapping_;
  std::span<std::byte> bytes_;
  std::byte* lowest_;
  std::byte* origin_;
};

// Zeroed memory that takes up room only where it is touched.
std::shared_ptr<void> map_pages(size_t size);

}  // namespace bfblas::test
