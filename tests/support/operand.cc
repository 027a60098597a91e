#include "tests/support/operand.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "tests/support/rounding.h"

namespace bfblas::test {

std::shared_ptr<void> map_pages(size_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  return {start, [size](void* address) { munmap(address, size); }};
}

Operand::Operand(Type type, const View& view, Placement placement, std::byte filler) : type_(type), view_(view) {
  int64_t below_origin = 0;
  int64_t elements = 0;
  if (view.count > 0 && view.rows > 0 && view.columns > 0) {
    elements = 1;
    for (const int64_t reach : {(view.count - 1) * view.batch_stride, (view.rows - 1) * view.row_stride,
                                (view.columns - 1) * view.column_stride}) {
      elements += std::abs(reach);
      below_origin += std::max<int64_t>(-reach, 0);
    }
  }

  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t size = elements * element_size();
  const size_t readable = (size + element_size() + page - 1) / page * page;
  mapping_ = map_pages(readable + 2 * page);
  bytes_ = {static_cast<std::byte*>(mapping_.get()) + page, readable};
  for (std::byte* guard : {bytes_.data() - page, bytes_.data() + readable}) {
    if (mprotect(guard, page, PROT_NONE) != 0) throw std::system_error(errno, std::generic_category(), "mprotect");
  }
  std::ranges::fill(bytes_, filler);

  lowest_ = bytes_.data();
  if (placement == Placement::kAtEnd) lowest_ += readable - size;
  if (placement == Placement::kUnaligned) lowest_ += element_size();
  origin_ = lowest_ + below_origin * element_size();
}

double Operand::get(Index at) const {
  const void* element = address(at);
  if (type_ == Type::kBf16) return widen(*static_cast<const uint16_t*>(element));
  if (type_ == Type::kFloat) return *static_cast<const float*>(element);
  return *static_cast<const double*>(element);
}

void Operand::set(Index at, double value) {
  void* element = address(at);
  if (type_ == Type::kBf16) *static_cast<uint16_t*>(element) = round_to_bf16(value);
  if (type_ == Type::kFloat) *static_cast<float*>(element) = static_cast<float>(value);
  if (type_ == Type::kDouble) *static_cast<double*>(element) = value;
}

}  // namespace bfblas::test
