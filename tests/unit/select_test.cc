#include "kernels/select.h"

#include <gtest/gtest.h>

namespace bfblas {
namespace {

struct Machine {
  const char* name;
  CpuFeatures cpu;
  const char* backend;
};

constexpr Machine kMachines[] = {
#if defined(__aarch64__)
    {"Cortex-A53", {kNeon, 0x410fd034}, "neon"},
    {"Neoverse N1", {kNeon, 0x413fd0c1}, "neon"},
    {"A64FX", {kNeon, 0x461f0010}, "neon"},
    {"Neoverse V1", {kNeon | kArmBf16, 0x411fd401}, "bfmmla"},
    {"Neoverse V2", {kNeon | kArmBf16, 0x410fd4f1}, "bfmmla"},
    {"Neoverse V3", {kNeon | kArmBf16, 0x410fd840}, "bfmmla"},
    {"Neoverse N2", {kNeon | kArmBf16, 0x410fd490}, "bfmmla"},
    {"a core whose MIDR cannot be read", {kNeon | kArmBf16, 0}, "bfmmla"},
    {"Apple M2", {kNeon | kArmBf16, 0x610f0330}, "neon"},
#elif defined(__x86_64__)
    {"Haswell or Skylake-SP", {kAvx2, 0}, "avx2"},
    {"Zen 4 or Sapphire Rapids", {kAvx2 | kAvx512Bf16, 0}, "avx512bf16"},
#endif
    {"no optional instructions", {0, 0}, "portable"},
};

TEST(Select, ChoosesTheFastestBackendForEachMachine) {
  for (const Machine& machine : kMachines) {
    const Backend& backend = select_backend(machine.cpu);
    EXPECT_STREQ(backend.name, machine.backend) << machine.name;
    EXPECT_TRUE(supports(machine.cpu, backend)) << machine.name;
  }
}

}  // namespace
}  // namespace bfblas
