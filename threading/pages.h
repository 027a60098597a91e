// Memory straight from the system, on huge pages where it gives them.
#pragma once

#include <cstddef>

namespace bfblas {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

// Zeroed memory, or null.
std::byte* map_pages(std::size_t bytes);
void unmap_pages(std::byte* pages, std::size_t bytes);

}  // namespace bfblas
