#include "lib/settings.h"

#include <pthread.h>

#include <charconv>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

#include "kernels/select.h"
#include "threading/team.h"

namespace bfblas {
namespace {

// An empty variable counts as unset.
const char* variable(const char* name) {
  const char* value = std::getenv(name);
  return value && *value ? value : nullptr;
}

void ignore(const char* name, const char* reason) {
  std::fprintf(stderr, "bfblas: ignoring %s=%s: %s\n", name, variable(name), reason);
}

// Reads exactly as many positive numbers as there are places, with commas between them.
bool parse_positive(std::string_view text, std::span<int> numbers) {
  const char* next = text.data();
  const char* end = next + text.size();
  for (int& number : numbers) {
    if (&number != numbers.data()) {
      if (next == end || *next != ',') return false;
      ++next;
    }
    const auto [rest, error] = std::from_chars(next, end, number);
    if (error != std::errc() || number < 1) return false;
    next = rest;
  }
  return next == end;
}

int read_own_limit() {
  const char* value = variable("BFBLAS_NUM_THREADS");
  if (!value) return 0;
  if (int count = 0; parse_positive(value, {&count, 1})) return count;
  ignore("BFBLAS_NUM_THREADS", "it must be a positive whole number");
  return 0;
}

// Other libraries take the number that their variable starts with, and silently do without if it is not positive.
int read_first_limit(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = variable(name);
    if (const long count = value ? std::strtol(value, nullptr, 10) : 0; count > 0)
      return std::min<long>(count, INT_MAX);
  }
  return 0;
}

ThreadLimits read_thread_limits() {
  const int openblas = read_first_limit({"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS"});
  const int mkl = read_first_limit({"MKL_NUM_THREADS"});
  return {read_own_limit(), openblas > 0 && mkl > 0 ? std::min(openblas, mkl) : openblas + mkl,
          read_first_limit({"OMP_NUM_THREADS"})};
}

bfblas_threading read_threading() {
  const char* value = variable("BFBLAS_THREADING");
  if (!value) return BFBLAS_THREADING_AUTO;
  for (int threading = 0; const std::string_view name : {"auto", "tbb", "openmp", "threads"}) {
    if (name == value) return static_cast<bfblas_threading>(threading);
    ++threading;
  }
  ignore("BFBLAS_THREADING", "it must be auto, tbb, openmp or threads");
  return BFBLAS_THREADING_AUTO;
}

const Backend* read_backend() {
  const CpuFeatures cpu = detect_cpu();
  if (const char* name = variable("BFBLAS_BACKEND")) {
    if (const Backend* named = select_backend(cpu, name)) return named;
    char reason[128] = "this machine can run only";
    for (const Backend* backend : all_backends()) {
      // Each name once, and not one that the system has just refused.
      if (std::strcmp(name, backend->name) == 0 ||
          select_backend(cpu, backend->name, [](unsigned) { return true; }) != backend)
        continue;
      const std::size_t length = std::strlen(reason);
      std::snprintf(reason + length, sizeof reason - length, " %s", backend->name);
    }
    ignore("BFBLAS_BACKEND", reason);
  }
  return select_backend(cpu);
}

Blocks read_blocks() {
  const char* value = variable("BFBLAS_BLOCKS");
  if (!value) return {};
  if (int sizes[3]; parse_positive(value, sizes)) return {sizes[0], sizes[1], sizes[2]};
  ignore("BFBLAS_BLOCKS", "it must be three positive whole numbers, mc,nc,kc");
  return {};
}

bool read_verbose() {
  const char* value = variable("BFBLAS_VERBOSE");
  const std::string_view text = value ? value : "0";
  if (text != "0" && text != "1") ignore("BFBLAS_VERBOSE", "it must be 0 or 1");
  return text == "1";
}

}  // namespace

namespace detail {

constinit Settings settings;
constinit std::atomic<bool> settings_loaded;

void load_settings() {
  // Unlike the guard of a static variable, pthread_once recovers in a child that was forked in the middle of it.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    settings = {.backend = read_backend(),
                .blocks = read_blocks(),
                .thread_limits = read_thread_limits(),
                .threading = read_threading(),
                .verbose = read_verbose()};
    set_thread_limits(settings.thread_limits);
    set_threading(settings.threading);
    settings_loaded.store(true, std::memory_order_release);
  });
}

}  // namespace detail
}  // namespace bfblas
