// A host that uses the matrix engine itself.
#include <array>
#include <numeric>

#include "lib/choice.h"
#include "tests/results/suite.h"
#include "tests/support/backends.h"

namespace bfblas::test {
namespace {

// AMX takes both, though the first is tiny.
constexpr Shape kShapes[] = {{64, 64, 32}, {130, 140, 100}};

bool takes_the_engine(const Backend& backend, Shape shape) {
  const Problem problem = {shape.m,
                           shape.n,
                           shape.k,
                           {nullptr, shape.k, 1},
                           {nullptr, 1, shape.n},
                           {nullptr, shape.n, 1, 1, 0, nullptr, bfblas::Type::kF32, {}, {}}};
  return choose(problem, backend).choice.kernel() == backend.kernel_count - 1;
}

class Engine : public Results {};

std::vector<const Backend*> backends_with_an_engine() {
  std::vector<const Backend*> backends = runnable_backends();
  std::erase_if(backends, [](const Backend* backend) { return (backend->features & (kAmx | kSme)) == 0; });
  return backends;
}

INSTANTIATE_TEST_SUITE_P(, Engine, testing::ValuesIn(backends_with_an_engine()),
                         [](const auto& backend) { return test_name(backend.param); });
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Engine);

TEST_P(Engine, TakesFullProductsAndLeavesThinAndTinyOnesToTheVectors) {
  EXPECT_TRUE(takes_the_engine(*GetParam(), kShapes[1]));
  for (const Shape shape : {Shape{8, 8, 8}, Shape{1, 4096, 4096}, Shape{4, 4096, 4096}, Shape{4096, 2, 4096}}) {
    EXPECT_FALSE(takes_the_engine(*GetParam(), shape));
  }
}

#if defined(__x86_64__)

using TileConfiguration = std::array<uint8_t, 64>;

// Loads one unless it is null, and returns the one in force.
TileConfiguration configure([[maybe_unused]] const Backend* backend, const TileConfiguration* wanted) {
  TileConfiguration found{};
#ifdef BFBLAS_X86_MODEL
  if (is_modelled(backend)) {
    if (wanted) (*wanted)[0] == 0 ? model::tilerelease() : model::ldtilecfg(wanted);
    return model::sttilecfg(&found), found;
  }
#endif
  if (wanted) asm volatile("ldtilecfg %0" : : "m"(*wanted));
  asm volatile("sttilecfg %0" : "=m"(found));
  return found;
}

TEST_P(Engine, HostGetsItsTileConfigurationBack) {
  TileConfiguration two_small_tiles{1};
  two_small_tiles[16] = two_small_tiles[18] = 32;
  two_small_tiles[48] = two_small_tiles[49] = 8;
  for (const TileConfiguration& own : {two_small_tiles, TileConfiguration{}}) {
    configure(GetParam(), &own);
    for (const Routine& routine : {kSbgemm, kBatch, kLinear}) {
      for (const Shape shape : kShapes) EXPECT_EQ(fault_in(plain_case(routine, shape)), "");
      EXPECT_EQ(configure(GetParam(), nullptr), own);
    }
  }
}

#ifdef BFBLAS_X86_MODEL
TEST_P(Engine, IsConfiguredOnceATask) {
  if (!is_modelled(GetParam())) GTEST_SKIP() << "only the model counts";
  bfblas_set_num_threads(1);
  settings().blocks = {32, 32, 32};
  for (Shape shape : kShapes) {
    shape.count = 5;
    model::trace().configurations = 0;
    EXPECT_EQ(fault_in(plain_case(kStridedBatch, shape)), "");
    EXPECT_EQ(model::trace().configurations, 1);
  }
  bfblas_set_num_threads(0);
}
#endif

#elif defined(__aarch64__)

#define BFBLAS_SME(text) ".arch armv8.2-a+sme\n" text

TEST_P(Engine, CallersZaIsSavedWhereItAsksAndItsRegistersSurvive) {
  bfblas_set_num_threads(1);
  uint64_t bytes = 0;
  asm volatile(".inst 0x04bf5820 + 9\n mov %0, x9" : "=r"(bytes) : : "x9");  // rdsvl x9, 1
  std::vector<uint8_t> contents(bytes * bytes), saved(contents.size());
  for (size_t at = 0; at < contents.size(); ++at) contents[at] = at % 251;
  struct alignas(16) {
    void* buffer;
    uint64_t slices;
  } lazy_save = {saved.data(), bytes};
  constexpr int kSide = 128, kDepth = 128;
  const std::vector<uint16_t> ones(kSide * kDepth, 0x3f80);
  std::vector<float> c(kSide * kSide);
  // The first call may make system calls, and Linux does not promise to keep ZA across all of them.
  const auto multiply = [&] {
    cblas_sbgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, kSide, kSide, kDepth, 1, ones.data(), kDepth, ones.data(),
                 kSide, 1, c.data(), kSide);
  };
  multiply();

  asm volatile(BFBLAS_SME("smstart za"));
  for (uint64_t slice = 0; slice < bytes; ++slice) {
    asm volatile(BFBLAS_SME("mov x12, %0\n ldr za[w12, 0], [%1]")
                 :
                 : "r"(slice), "r"(&contents[slice * bytes])
                 : "x12", "memory");
  }
  asm volatile(BFBLAS_SME("msr tpidr2_el0, %0\n fmov d8, %1\n fmov d15, %1")
               :
               : "r"(&lazy_save), "r"(bytes)
               : "memory", "v8", "v15");
  multiply();
  uint64_t pending = 1, state = 1, first = 0, last = 0;
  asm volatile(BFBLAS_SME("mrs %0, tpidr2_el0\n mrs %1, svcr\n fmov %2, d8\n fmov %3, d15")
               : "=r"(pending), "=r"(state), "=r"(first), "=r"(last));
  EXPECT_EQ(pending, 0);
  EXPECT_EQ(state, 0);
  EXPECT_TRUE(first == bytes && last == bytes);
  EXPECT_TRUE(saved == contents);
  EXPECT_EQ(c, std::vector<float>(c.size(), 2 * kDepth));
  bfblas_set_num_threads(0);
}

#endif

}  // namespace
}  // namespace bfblas::test
