// GFLOPS and percent of the measured peak of square products, by backend, size and thread count.
#include <benchmark/benchmark.h>
#include <bfblas.h>

#include <chrono>
#include <string>

#include "kernels/cpu.h"
#include "kernels/select.h"
#include "lib/tiny.h"
#include "peak.h"
#include "worker/operands.h"

namespace {

void square_product(benchmark::State& state, const bfblas::Backend* backend, double peak_gflops) {
  const auto size = static_cast<int>(state.range(0));
  const auto threads = static_cast<int>(state.range(1));
  bfblas::use_backend(backend);
  bfblas_set_num_threads(threads);

  const bench::Call call{.m = size, .n = size, .k = size};
  const bench::Operands o = bench::make_operands(call);
  const auto multiply = [&] {
    cblas_sbgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1, o.a.data<bfblas_bf16>(), o.a.ld,
                 o.b.data<bfblas_bf16>(), o.b.ld, 0, o.c.data<float>(), o.c.ld);
  };
  if (!bench::computes_product(call, o, multiply, 64)) state.SkipWithError("wrong result");

  // The library's own rate counters would print a percentage with "/s" after it.
  const auto start = std::chrono::steady_clock::now();
  for ([[maybe_unused]] auto iteration : state) multiply();
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  const double gflops = 2.0 * size * size * size * static_cast<double>(state.iterations()) / time.count();
  state.counters["GFLOPS"] = gflops;
  if (peak_gflops > 0) state.counters["percent_of_peak"] = 100 * gflops / (peak_gflops * threads);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  const auto thread_counts = benchmark::CreateRange(1, bfblas_get_num_threads(), 2);
  for (const bfblas::Backend* backend : bfblas::all_backends()) {
    if (bfblas::select_backend(bfblas::detect_cpu(), backend->name) != backend) continue;
    const std::string name = backend->name;
    const double peak_gflops = bench::measure_peak_gflops(name);
    if (peak_gflops > 0) benchmark::AddCustomContext(name + " peak GFLOPS a core", std::to_string(peak_gflops));
    benchmark::RegisterBenchmark(name.c_str(), square_product, backend, peak_gflops)
        ->ArgsProduct({benchmark::CreateRange(16, peak_gflops > 0 ? 4096 : 512, 2), thread_counts})
        ->ArgNames({"size", "threads"})
        ->Unit(benchmark::kMicrosecond)
        ->UseRealTime();
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
