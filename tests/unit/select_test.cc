#include "kernels/select.h"

#include <gtest/gtest.h>

#include <vector>

namespace bfblas {
namespace {

struct Machine {
  const char* name;
  CpuFeatures cpu;
  const char* backend;
  const char* without_permission = backend;
};

#if defined(__aarch64__)
constexpr std::uint64_t kBf16 = 1 << 14;
// What Linux reports on an Apple M4: SME with all of its fp32 and 16-bit products, and no SVE.
constexpr std::uint64_t kAllOfSme = 0x3f80'0000;

CpuFeatures arm(std::uint64_t hwcap2, std::uint64_t midr) { return decode(ArmRegisters{hwcap2, midr}); }

std::vector<Machine> machines() {
  return {{"Cortex-A53", arm(0, 0x410fd034), "neon"},
          {"Neoverse N1", arm(0, 0x413fd0c1), "neon"},
          {"A64FX", arm(0, 0x461f0010), "neon"},
          {"Neoverse V1", arm(kBf16, 0x411fd401), "bfmmla"},
          {"Neoverse V2", arm(kBf16, 0x410fd4f1), "bfmmla"},
          {"Neoverse V3", arm(kBf16, 0x410fd840), "bfmmla"},
          {"Neoverse N2", arm(kBf16, 0x410fd490), "bfmmla"},
          {"a core whose MIDR cannot be read", arm(kBf16, 0), "bfmmla"},
          {"Apple M2", arm(kBf16, 0x610f0330), "neon"},
          {"Apple M4", arm(kBf16 | kAllOfSme, 0x610f0000), "sme"},
          {"SME without bf16", arm(kBf16 | 1 << 23, 0x410fd840), "bfmmla"}};
}

TEST(Select, SmeComesWithTheCoresBestVectorKernels) {
  for (const char* name : {"sme", static_cast<const char*>(nullptr)}) {
    EXPECT_EQ(select_backend(arm(kBf16 | kAllOfSme, 0x610f0000), name)->features, kNeon | kSme);
    EXPECT_EQ(select_backend(arm(kBf16 | kAllOfSme, 0x410fd8c0), name)->features, kNeon | kArmBf16 | kSme);
  }
}
#elif defined(__x86_64__)
CpuFeatures x86(const X86Registers& registers) { return decode(registers); }

std::vector<Machine> machines() {
  return {
      {"Haswell", x86({true, 0x306c3, 0x7ffafbff, 0x000027ab, 0, 0, 0x7}), "avx2"},
      {"Skylake-SP", x86({true, 0x50654, 0x7ffefbff, 0xd39ffffb, 0, 0, 0x2ff}), "avx512"},
      {"Skylake-SP whose system does not save the registers", x86({true, 0x50654, 0x7ffefbff, 0xd39ffffb, 0, 0, 0x7}),
       "avx2"},
      {"Ice Lake", x86({true, 0x606a6, 0x7ffefbff, 0xf3bfbfff, 0xbc040412, 0, 0x2e7}), "avx512"},
      {"Cooper Lake", x86({true, 0x5065b, 0x7ffefbff, 0xd39ffffb, 0xbc000400, 0x20, 0x2ff}), "avx512bf16"},
      {"Sapphire Rapids", x86({true, 0x806f8, 0x7ffefbff, 0xf3bfbffb, 0xffdd4430, 0x1c30, 0x602e7}), "amx", "avx512"},
      {"Sapphire Rapids under an old kernel", x86({true, 0x806f8, 0x7ffefbff, 0xf3bfbffb, 0xffdd4430, 0x1c30, 0x2e7}),
       "avx512"},
      {"Granite Rapids", x86({true, 0xa06d1, 0x7ffefbff, 0xf3bfbffb, 0xffdd4430, 0x40201d30, 0x602e7}), "amx",
       "avx512bf16"},
      {"Hygon Dhyana", x86({false, 0x900f01, 0x7cd83209, 0x009c01a9, 0, 0, 0x7}), "avx2"},
      {"Zen 4", x86({false, 0xa10f11, 0x7efa320b, 0xf1bf97a9, 0x10000010, 0x20, 0x2e7}), "avx512bf16"},
      {"Zen 5", x86({false, 0xb00f21, 0x7efa320b, 0xf1bf97ab, 0x10000110, 0x30, 0x2e7}), "avx512bf16"}};
}
#else
std::vector<Machine> machines() { return {}; }
#endif

TEST(Select, ChoosesTheFastestBackendThatEachMachineHasAndGrants) {
  const auto grants = [](unsigned /*features*/) { return true; };
  const auto refuses_amx = [](unsigned features) { return (features & kAmx) == 0; };
  for (const Machine& machine : machines()) {
    EXPECT_STREQ(select_backend(machine.cpu, nullptr, grants)->name, machine.backend) << machine.name;
    EXPECT_STREQ(select_backend(machine.cpu, nullptr, refuses_amx)->name, machine.without_permission) << machine.name;
    EXPECT_EQ(select_backend(machine.cpu, "amx", refuses_amx), nullptr);
    for (const Backend* backend : all_backends()) {
      EXPECT_TRUE(!supports(machine.cpu, *backend) || select_backend(machine.cpu, backend->name, grants))
          << machine.name;
    }
  }
  EXPECT_STREQ(select_backend({})->name, "portable");
}

}  // namespace
}  // namespace bfblas
