// What the library reads from the environment, and what it says on stderr or to xerbla_.
#include <gtest/gtest.h>
#include <regex.h>

#include <utility>

#include "library.h"

namespace host {
namespace {

bool matches(const std::string& text, const std::string& pattern) {
  regex_t compiled;
  require(regcomp(&compiled, ("^(" + pattern + ")$").c_str(), REG_EXTENDED | REG_NOSUB) == 0, "regcomp");
  const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

// What a new process with these variables says: the library's lines during a few calls, then the settings it took.
std::string transcript(std::initializer_list<std::pair<const char*, const char*>> variables) {
  bool right = false;
  const std::string text = stderr_of([&] {
    right = succeeds_in_child([&] {
      unsetenv("BFBLAS_BACKEND");
      for (const auto& [name, value] : variables) setenv(name, value, 1);
      const Library bfblas(BFBLAS_LIBRARY);
      if (!Product({4, 5, 6}).runs_right(bfblas.sbgemm()) || !Product(kSmall).runs_right(bfblas.sbgemm())) return false;
      std::fprintf(stderr, "%s %d", bfblas.find<const char*()>("bfblas_get_backend")(), bfblas.threads());
      return true;
    });
  });
  return right ? text : "wrong result or crash: " + text;
}

void expect_one_line_and_the_default(const char* name, std::initializer_list<const char*> values) {
  const std::string defaults = transcript({});
  for (const char* value : values) {
    const std::string text = transcript({{name, value}});
    EXPECT_PRED2(matches, text, std::string("bfblas: [^\n]*") + name + "[^\n]*\n" + defaults);
    EXPECT_NE(text.find(value), std::string::npos) << text;
  }
}

TEST(Environment, DefaultsAreSilentAndEmptyMeansUnset) {
  const std::string defaults = transcript({});
  EXPECT_PRED2(matches, defaults, "(sme|bfmmla|neon|amx|avx512bf16|avx512|avx2|portable) [1-9][0-9]*");
  EXPECT_EQ(transcript({{"BFBLAS_NUM_THREADS", ""},
                        {"OPENBLAS_NUM_THREADS", ""},
                        {"OMP_NUM_THREADS", ""},
                        {"BFBLAS_BACKEND", ""},
                        {"BFBLAS_BLOCKS", ""},
                        {"BFBLAS_VERBOSE", ""}}),
            defaults);
  EXPECT_EQ(transcript({{"BFBLAS_VERBOSE", "0"}}), defaults);
}

TEST(Environment, ThreadCountComesFromTheFirstVariableThatIsSet) {
  const std::pair own{"BFBLAS_NUM_THREADS", "3"};
  const std::pair openblas{"OPENBLAS_NUM_THREADS", "5"};
  const std::pair openmp{"OMP_NUM_THREADS", "7"};
  EXPECT_PRED2(matches, transcript({own, openblas, openmp}), "[a-z0-9]+ 3");
  EXPECT_PRED2(matches, transcript({openblas, openmp}), "[a-z0-9]+ 5");
  EXPECT_PRED2(matches, transcript({openmp}), "[a-z0-9]+ 7");
}

TEST(Environment, OpenMpListGivesItsOuterLevel) {
  EXPECT_PRED2(matches, transcript({{"OMP_NUM_THREADS", "7,2"}}), "[a-z0-9]+ 7");
}

TEST(Environment, OtherLibrariesLimitsAreReadAsTheyReadThem) {
  EXPECT_PRED2(matches, transcript({{"MKL_NUM_THREADS", "1"}, {"OMP_NUM_THREADS", "7"}}), "[a-z0-9]+ 1");
  EXPECT_PRED2(matches, transcript({{"MKL_NUM_THREADS", "5"}, {"OPENBLAS_NUM_THREADS", "3"}}), "[a-z0-9]+ 3");
  EXPECT_PRED2(matches, transcript({{"GOTO_NUM_THREADS", "+5"}}), "[a-z0-9]+ 5");
  EXPECT_PRED2(matches, transcript({{"OMP_NUM_THREADS", " 7 "}}), "[a-z0-9]+ 7");
  for (const char* unset : {"0", "-1", "many"}) {
    EXPECT_PRED2(matches, transcript({{"OPENBLAS_NUM_THREADS", unset}, {"OMP_NUM_THREADS", "7"}}), "[a-z0-9]+ 7");
  }
}

TEST(Environment, BadThreading) { expect_one_line_and_the_default("BFBLAS_THREADING", {"omp", "1"}); }

TEST(Environment, BadThreadCount) {
  expect_one_line_and_the_default("BFBLAS_NUM_THREADS",
                                  {"0", "-2", "many", "3x", "2.5", "99999999999999999999", "%s%n"});
}

TEST(Environment, BackendIsChosenByName) {
  EXPECT_PRED2(matches, transcript({{"BFBLAS_BACKEND", "portable"}}), "portable [0-9]+");
}

TEST(Environment, UnknownOrForeignBackend) {
  const char* foreign = matches(transcript({}), "(sme|bfmmla|neon) .*") ? "avx2" : "bfmmla";
  expect_one_line_and_the_default("BFBLAS_BACKEND", {"fastest", "portable2", foreign});
}

TEST(Environment, AnyPositiveBlockSizesWork) {
  const std::string defaults = transcript({});
  for (const char* blocks : {"1,1,1", "7,13,33", "256,128,64", "1000000,1000000,1000000"}) {
    EXPECT_EQ(transcript({{"BFBLAS_BLOCKS", blocks}}), defaults) << blocks;
  }
}

TEST(Environment, BadBlockSizes) {
  expect_one_line_and_the_default(
      "BFBLAS_BLOCKS", {"64", "64,64", "64,64,", "64,64,64,64", "64,-1,64", "a,b,c", "64,64,99999999999999999999"});
}

TEST(Environment, BadVerbose) { expect_one_line_and_the_default("BFBLAS_VERBOSE", {"loud", "-1"}); }

TEST(Environment, SetterOverridesItAndZeroRestoresIt) {
  setenv("BFBLAS_NUM_THREADS", "3", 1);
  const Library bfblas(BFBLAS_LIBRARY);
  for (const auto& [asked, given] : {std::pair{5, 5}, {0, 3}, {1, 1}, {-4, 3}}) {
    bfblas.find<void(int)>("bfblas_set_num_threads")(asked);
    EXPECT_EQ(bfblas.threads(), given);
  }
}

TEST(Verbose, OneLineACall) {
  const std::string ending = " backend=portable executor=none threads=1 time=[0-9]+\\.[0-9]us\n";
  EXPECT_PRED2(matches,
               transcript({{"BFBLAS_VERBOSE", "1"}, {"BFBLAS_BACKEND", "portable"}, {"BFBLAS_NUM_THREADS", "1"}}),
               "bfblas: sbgemm m=4 n=5 k=6" + ending + "bfblas: sbgemm m=96 n=96 k=96" + ending + "portable 1");
}

TEST(Verbose, CountsTheThreadsOfAThreadedCall) {
  setenv("BFBLAS_VERBOSE", "1", 1);
  const Library bfblas(BFBLAS_LIBRARY);
  const int threads = std::min(2, bfblas.threads());
  bfblas.find<void(int)>("bfblas_set_num_threads")(threads);
  EXPECT_PRED2(matches, stderr_of([&] { EXPECT_TRUE(bfblas.runs_threaded()); }),
               "[^\n]* threads=" + std::to_string(threads) + " [^\n]*\n");
}

TEST(Verbose, LinesOfConcurrentCallersStayWhole) {
  setenv("BFBLAS_VERBOSE", "1", 1);
  const Library bfblas(BFBLAS_LIBRARY);
  const auto call = [&] { return Product(kTiny).runs_right(bfblas.sbgemm()); };
  EXPECT_PRED2(matches, stderr_of([&] { EXPECT_TRUE(succeeds_on_threads(20, call)); }),
               "(bfblas: sbgemm m=16 n=16 k=16 backend=[a-z0-9]+ executor=none threads=1 time=[0-9.]+us\n){20}");
}

class BadArgument : public testing::Test {
 protected:
  static constexpr const char* kOwnLine = "bfblas: [^\n]*sbgemm[^\n]*lda[^\n]*13[^\n]*16[^\n]*\n";
  // A row-major lda is number 10.
  static constexpr const char* kHandlersLine = "xerbla 'SBGEMM ' 10\n";

  std::string report() {
    Product product(kTiny);
    const auto untouched = product.c;
    std::string text = stderr_of([&] {
      bfblas_.sbgemm()(CblasRowMajor, CblasNoTrans, CblasNoTrans, 16, 16, 16, 1, product.a.data(), 13, product.b.data(),
                       16, 0, product.c.data(), 16);
    });
    EXPECT_EQ(product.c, untouched);
    EXPECT_TRUE(product.runs_right(bfblas_.sbgemm()));
    return text;
  }

  Library bfblas_{BFBLAS_LIBRARY};
};

TEST_F(BadArgument, OneLineWhereTheHostHasNoHandler) {
  EXPECT_EQ(bfblas_.find<void()>("xerbla_"), nullptr);
  EXPECT_PRED2(matches, report(), kOwnLine);
}

TEST_F(BadArgument, HandlerIsUsedOnceItIsLoaded) {
  EXPECT_PRED2(matches, report(), kOwnLine);
  {
    const Library handler(BFBLAS_XERBLA_PLUGIN, RTLD_GLOBAL);
    EXPECT_EQ(report(), kHandlersLine);
  }
  // The loader may keep a library whose symbol was looked up. Either way, no stale pointer is called.
  EXPECT_PRED2(matches, report(), std::string(kOwnLine) + "|" + kHandlersLine);
}

class BadArgumentWithEarlierHandler : private Library, public BadArgument {
 protected:
  BadArgumentWithEarlierHandler() : Library(BFBLAS_XERBLA_PLUGIN, RTLD_GLOBAL) {}
};

TEST_F(BadArgumentWithEarlierHandler, OnlyTheHandlerSpeaks) { EXPECT_EQ(report(), kHandlersLine); }

}  // namespace
}  // namespace host
