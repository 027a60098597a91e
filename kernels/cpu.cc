#include "kernels/cpu.h"

#if defined(__aarch64__)
#include <sys/auxv.h>
#elif defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace bfblas {
namespace {

template <class... Bits>
constexpr bool has(std::uint64_t word, Bits... bits) {
  return ((word >> bits & 1) && ...);
}

}  // namespace

// The compilers' __builtin_cpu_supports would do, but it reports nothing for a vendor that it has not heard of.
CpuFeatures decode(const X86Registers& registers) {
  constexpr int kFma = 12, kAvx = 28;                                            // leaf 1, ECX
  constexpr int kAvx2Bit = 5, kBmi2 = 8, kF = 16, kDq = 17, kBw = 30, kVl = 31;  // leaf 7, EBX
  constexpr int kAmxBf16 = 22, kAmxTile = 24;                                    // leaf 7, EDX
  constexpr int kBf16 = 5;                                                       // its second subleaf, EAX
  CpuFeatures cpu;
  if (!has(registers.leaf1_ecx, kFma, kAvx) || !has(registers.leaf7_ebx, kAvx2Bit) || !has(registers.xcr0, 1, 2))
    return cpu;
  cpu.features |= kAvx2;
  if (!has(registers.leaf7_ebx, kBmi2, kF, kDq, kBw, kVl) || !has(registers.xcr0, 5, 6, 7)) return cpu;
  cpu.features |= kAvx512;
  if (has(registers.leaf7_1_eax, kBf16)) cpu.features |= kAvx512Bf16;
  if (has(registers.leaf7_edx, kAmxBf16, kAmxTile) && has(registers.xcr0, 17, 18)) cpu.features |= kAmx;

  // On Sapphire and Emerald Rapids, VDPBF16PS does half the work of FMA in the same time.
  const std::uint32_t family_and_model = registers.signature & 0x0fff0ff0;
  if (registers.is_intel && (family_and_model == 0x806f0 || family_and_model == 0xc06f0)) cpu.slow = kAvx512Bf16;
  return cpu;
}

CpuFeatures decode(const ArmRegisters& registers) {
  constexpr int kBf16Bit = 14, kSmeBit = 23, kSmeBf16Bit = 28;
  constexpr std::uint32_t kApple = 0x61;
  CpuFeatures cpu = {kNeon};
  if (has(registers.hwcap2, kBf16Bit)) cpu.features |= kArmBf16;
  if (has(registers.hwcap2, kSmeBit, kSmeBf16Bit)) cpu.features |= kSme;
  // Apple's cores have BFMMLA, but it does half the work of fp32 FMLA in the same time.
  if ((registers.midr >> 24 & 0xff) == kApple) cpu.slow = kArmBf16;
  return cpu;
}

CpuFeatures detect_cpu() {
#if defined(__aarch64__)
  ArmRegisters registers = {getauxval(AT_HWCAP2), 0};
  if (constexpr int kCpuid = 11; has(getauxval(AT_HWCAP), kCpuid))
    asm volatile("mrs %0, midr_el1" : "=r"(registers.midr));
  return decode(registers);
#elif defined(__x86_64__)
  X86Registers registers{};
  unsigned vendor = 0, subleaves = 0, a = 0, b = 0, c = 0, d = 0;
  __get_cpuid(0, &a, &vendor, &c, &d);
  registers.is_intel = vendor == signature_INTEL_ebx;
  __get_cpuid(1, &registers.signature, &b, &registers.leaf1_ecx, &d);
  __get_cpuid_count(7, 0, &subleaves, &registers.leaf7_ebx, &c, &registers.leaf7_edx);
  if (subleaves > 0) __get_cpuid_count(7, 1, &registers.leaf7_1_eax, &b, &c, &d);
  if (registers.leaf1_ecx & bit_OSXSAVE) {
    asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    registers.xcr0 = a;
  }
  return decode(registers);
#else
  return {};
#endif
}

bool request_features([[maybe_unused]] unsigned features) {
#ifdef __x86_64__
  // Linux refuses if a thread has a signal stack that is too small for the tiles.
  constexpr long kRequestPermission = 0x1023, kTileData = 18;
  if (features & kAmx) return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#endif
  return true;
}

}  // namespace bfblas
