#include "threading/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace bfblas {

std::byte* map_pages(std::size_t bytes) {
  const std::size_t page = getpagesize();
  bytes = (bytes + page - 1) / page * page;
  // A huge page needs an aligned address, so map more and trim both ends.
  const std::size_t slack = bytes >= kHugePage ? kHugePage : 0;
  void* mapping = mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  auto* pages = static_cast<std::byte*>(mapping);
  if (slack == 0) return pages;
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(pages) % kHugePage;
  if (head > 0) munmap(pages, head);
  munmap(pages + head + bytes, slack - head);
  madvise(pages + head, bytes, MADV_HUGEPAGE);
  return pages + head;
}

void unmap_pages(std::byte* pages, std::size_t bytes) { munmap(pages, bytes); }

}  // namespace bfblas
