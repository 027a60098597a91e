#include "lib/settings.h"

#include <pthread.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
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

int read_threads() {
  for (const std::string_view name : {"BFBLAS_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"}) {
    const char* value = variable(name.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal
    if (!value) continue;
    std::string_view text = value;
    // OpenMP takes a count for each level of nesting.
    if (name.starts_with("OMP")) text = text.substr(0, text.find(','));
    if (int count = 0; parse_positive(text, {&count, 1})) return count;
    ignore(name.data(), "it must be a positive whole number");  // NOLINT(bugprone-suspicious-stringview-data-usage)
  }
  return 0;
}

const Backend* read_backend() {
  const CpuFeatures cpu = detect_cpu();
  if (const char* name = variable("BFBLAS_BACKEND")) {
    char reason[128] = "this CPU can run only";
    std::size_t length = std::string_view(reason).size();
    for (const Backend* backend : all_backends()) {
      if (!supports(cpu, *backend)) continue;
      if (std::string_view(name) == backend->name) return backend;
      length += std::snprintf(reason + length, sizeof reason - length, " %s", backend->name);
    }
    ignore("BFBLAS_BACKEND", reason);
  }
  return &select_backend(cpu);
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
                .l2_bytes = detect_l2_bytes(),
                .blocks = read_blocks(),
                .default_threads = read_threads(),
                .verbose = read_verbose()};
    set_thread_limit(settings.default_threads);
    settings_loaded.store(true, std::memory_order_release);
  });
}

}  // namespace detail
}  // namespace bfblas
