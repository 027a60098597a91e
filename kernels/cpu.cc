#include "kernels/cpu.h"

#include <cinttypes>
#include <cstdio>

#ifdef __aarch64__
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace bfblas {

CpuFeatures detect_cpu() {
  CpuFeatures cpu;
#if defined(__aarch64__)
  cpu.features = kNeon | (getauxval(AT_HWCAP2) & HWCAP2_BF16 ? kArmBf16 : 0);
  if (getauxval(AT_HWCAP) & HWCAP_CPUID) {
    std::uint64_t midr = 0;
    asm volatile("mrs %0, midr_el1" : "=r"(midr));
    cpu.midr = static_cast<std::uint32_t>(midr);
  }
#elif defined(__x86_64__)
  // These also check that the operating system saves the registers.
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) cpu.features |= kAvx2;
  if (__builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    cpu.features |= kAvx512Bf16;
  }
#endif
  return cpu;
}

Index detect_l2_bytes() {
  Index kibibytes = 0;
  // sysconf knows no cache sizes on Arm.
  if (std::FILE* file = std::fopen("/sys/devices/system/cpu/cpu0/cache/index2/size", "re")) {
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the planner clamps the value
    if (std::fscanf(file, "%9" SCNd64 "K", &kibibytes) != 1) kibibytes = 0;
    std::fclose(file);
  }
  return (kibibytes > 0 ? kibibytes : 1024) << 10;
}

}  // namespace bfblas
