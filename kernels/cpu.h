// What the CPU can do.
#pragma once

#include <cstdint>

#include "kernels/backend.h"

namespace bfblas {

struct CpuFeatures {
  unsigned features = 0;   // a set of Feature
  std::uint32_t midr = 0;  // Arm's main ID register, or 0 if it is unknown
};

CpuFeatures detect_cpu();

// The size of one core's L2 cache, or a common one if the system does not say.
Index detect_l2_bytes();

}  // namespace bfblas
