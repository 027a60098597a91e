// Memory straight from the system, on huge pages where it gives them.
#pragma once

#include <cstddef>

#include "os/process.h"

namespace bfblas {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

// Zeroed memory, or null.
std::byte* map_pages(std::size_t bytes);
void unmap_pages(std::byte* pages, std::size_t bytes);

// Whether that much memory could be mapped now.
bool has_address_space(std::size_t bytes);

// A bit for each of the first 64 NUMA nodes that has one of the CPUs. `root` is put before every path.
unsigned long numa_nodes_of(const CpuSet& cpus, const char* root = "");

// Deals pages that are still untouched out to the nodes in turn, unless the host has a memory policy of its own.
void interleave_pages(std::byte* pages, std::size_t bytes, unsigned long nodes);

}  // namespace bfblas
