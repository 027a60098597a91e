#include "os/pages.h"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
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

bool has_address_space(std::size_t bytes) {
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return mapping != MAP_FAILED && munmap(mapping, bytes) == 0;
}

unsigned long numa_nodes_of(const CpuSet& cpus, const char* root) {
  unsigned long nodes = 0;
  TextFile("%s/sys/devices/system/node/has_memory", root).for_each_listed([&](int node) {
    TextFile("%s/sys/devices/system/node/node%d/cpulist", root, node).for_each_listed([&](int cpu) {
      if (node < 64 && cpus.has(cpu)) nodes |= 1UL << node;
    });
  });
  return nodes;
}

void interleave_pages(std::byte* pages, std::size_t bytes, unsigned long nodes) {
  int policy = MPOL_DEFAULT;
  if (std::popcount(nodes) < 2 || syscall(SYS_get_mempolicy, &policy, nullptr, 0L, nullptr, 0L) != 0) return;
  // The kernel reads one bit fewer than it is told.
  if (policy == MPOL_DEFAULT) syscall(SYS_mbind, pages, bytes, long{MPOL_INTERLEAVE}, &nodes, 65L, 0L);
}

}  // namespace bfblas
