#pragma once

#include <cstdint>

namespace bfblas {

// A CPU's share of its L2 cache, or a common size if the system does not say. `root` is put before every path.
std::int64_t l2_share_bytes(int cpu, const char* root = "");

// The same for the CPU that this thread is on. Each one's files are read once.
std::int64_t own_l2_bytes();

}  // namespace bfblas
