// Lets the contiguous vector kernels work on strided vectors, a span at a time.
#pragma once

#include <algorithm>
#include <type_traits>

#include "lib/problem.h"

namespace bfblas {

constexpr Index kBufferSize = 256;

template <class T>
class Strided {
 public:
  using Value = std::remove_const_t<T>;

  Strided(T* first, Index increment) : first_(first), increment_(increment) {}

  bool is_contiguous() const { return increment_ == 1; }

  // Where the kernel should put these elements before write() is called.
  T* place(Range range, Value* buffer) const { return is_contiguous() ? first_ + range.first : buffer; }

  T* read(Range range, Value* buffer) const {
    if (!is_contiguous()) copy(first_ + range.first * increment_, increment_, buffer, 1, range.size());
    return place(range, buffer);
  }

  void write(Range range, const Value* buffer) const {
    if (!is_contiguous()) copy(buffer, 1, first_ + range.first * increment_, increment_, range.size());
  }

 private:
  static void copy(const Value* from, Index from_step, Value* to, Index to_step, Index count) {
    // Loading four before storing any lets the contiguous side move in wider segments.
    for (; count > 4; count -= 4, from += 4 * from_step, to += 4 * to_step) {
      const Value a = from[0], b = from[from_step], c = from[2 * from_step], d = from[3 * from_step];
      to[0] = a, to[to_step] = b, to[2 * to_step] = c, to[3 * to_step] = d;
    }
    to[0] = from[0];  // no range is empty
    for (Index i = 1; i < count; ++i) to[i * to_step] = from[i * from_step];
  }

  T* first_;
  Index increment_;
};

// Calls visit(span) over the range: once if nothing needs a buffer.
template <class Visit>
void for_each_span(Range range, bool contiguous, Visit visit) {
  const Index size = contiguous ? range.size() : kBufferSize;
  for (Index first = range.first; first < range.end; first += size)
    visit(Range{first, std::min(first + size, range.end)});
}

template <class In, class Out>
[[gnu::always_inline]] inline void convert_range(void (*kernel)(const In*, Out*, Index), Strided<const In> in,
                                                 Strided<Out> out, Range range) {
  for_each_span(range, in.is_contiguous() && out.is_contiguous(), [&](Range span) {
    In gathered[kBufferSize];
    Out converted[kBufferSize];
    kernel(in.read(span, gathered), out.place(span, converted), span.size());
    out.write(span, converted);
  });
}

}  // namespace bfblas
