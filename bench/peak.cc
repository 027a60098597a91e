#include "peak.h"

#include <algorithm>
#include <chrono>

namespace bench {
namespace {

// A step is one instruction on each of enough accumulators to hide its latency. Every register is zero.
struct Loop {
  std::string_view backend;
  int flops_per_step;
  void (*run)(long steps);
};

#if defined(__x86_64__)
#define BENCH_LOOP(instruction)                                                                                   \
  [](long steps) {                                                                                                \
    asm volatile("vzeroall\n1:\n.irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14\n" instruction                          \
                 "\n.endr\ndec %0\njnz 1b\nvzeroupper"                                                            \
                 : "+r"(steps)                                                                                    \
                 :                                                                                                \
                 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
                   "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                                                  \
  }
void amx_loop(long steps) {
  alignas(64) char configuration[64] = {1};
  for (int tile = 0; tile < 8; ++tile) configuration[16 + 2 * tile] = 64, configuration[48 + tile] = 16;
  asm volatile(
      "ldtilecfg %1\n1:\n.irp r,0,1,2,3,4,5\ntdpbf16ps %%tmm7, %%tmm6, %%tmm\\r\n.endr\ndec %0\njnz 1b\ntilerelease"
      : "+r"(steps)
      : "m"(configuration)
      : "cc");
}

constexpr Loop kLoops[] = {{"avx512bf16", 15 * 64, BENCH_LOOP("vdpbf16ps %%zmm15, %%zmm15, %%zmm\\r")},
                           {"avx512", 15 * 32, BENCH_LOOP("vfmadd231ps %%zmm15, %%zmm15, %%zmm\\r")},
                           {"amx", 6 * 16384, amx_loop},
                           {"avx2", 15 * 16, BENCH_LOOP("vfmadd231ps %%ymm15, %%ymm15, %%ymm\\r")}};
#elif defined(__aarch64__)
#define BENCH_ACCUMULATORS ".irp r,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24\n"
#define BENCH_LOOP(instruction)                                                                                        \
  [](long steps) {                                                                                                     \
    asm volatile(".arch armv8.2-a+bf16\nmovi v0.16b, 0\n" BENCH_ACCUMULATORS                                           \
                 "movi v\\r\\().16b, 0\n.endr\n1:\n" BENCH_ACCUMULATORS instruction "\n.endr\nsubs %0, %0, 1\nb.ne 1b" \
                 : "+r"(steps)                                                                                         \
                 :                                                                                                     \
                 : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13",       \
                   "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24");                       \
  }
// A step is 16 by 16 sums on each of four tiles. Shorter vectors take several instructions for that.
void sme_loop(long steps) {
  asm volatile(
      ".arch armv8.2-a+sve2+sme\nsmstart\nptrue p0.b\ncntw x9\nmul x9, x9, x9\nlsl %0, %0, 8\n1:\n"
      ".irp r,0,1,2,3\nbfmopa za\\r\\().s, p0/m, p0/m, z0.h, z0.h\n.endr\nsubs %0, %0, x9\nb.gt 1b\nsmstop"
      : "+r"(steps)
      :
      : "cc", "x9", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15");
}

constexpr Loop kLoops[] = {{"sme", 4 * 1024, sme_loop},
                           {"bfmmla", 24 * 32, BENCH_LOOP("bfmmla v\\r\\().4s, v0.8h, v0.8h")},
                           {"neon", 24 * 8, BENCH_LOOP("fmla v\\r\\().4s, v0.4s, v0.4s")}};
#else
constexpr Loop kLoops[1] = {};
#endif

}  // namespace

double measure_peak_gflops(std::string_view backend) {
  constexpr long kSteps = 1'000'000;
  constexpr int kTrials = 20;
  const Loop* const loop = std::ranges::find(kLoops, backend, &Loop::backend);
  if (loop == std::end(kLoops)) return 0;
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    loop->run(kSteps);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, kSteps * loop->flops_per_step / time.count());
  }
  return best;
}

}  // namespace bench
