// What the CPU can do.
#pragma once

#include <cstdint>

#include "kernels/backend.h"

namespace bfblas {

struct CpuFeatures {
  unsigned features = 0;  // a set of Feature
  unsigned slow = 0;      // those that it runs more slowly than it widens to fp32
};

// What an x86 CPU says of itself.
struct X86Registers {
  bool is_intel;
  std::uint32_t signature, leaf1_ecx;               // CPUID leaf 1
  std::uint32_t leaf7_ebx, leaf7_edx, leaf7_1_eax;  // leaf 7, and its second subleaf
  std::uint64_t xcr0;                               // the registers that the system saves
};

// What Linux says of an Arm CPU. The main ID register is 0 if it cannot be read.
struct ArmRegisters {
  std::uint64_t hwcap2, midr;
};

CpuFeatures decode(const X86Registers& registers);
CpuFeatures decode(const ArmRegisters& registers);
CpuFeatures detect_cpu();

// Asks the system for the use of those features that need its permission, and returns whether they may be used.
bool request_features(unsigned features);

}  // namespace bfblas
