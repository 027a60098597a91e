// What the machine and the environment decide, read once at the first call.
#pragma once

#include <atomic>

#include "kernels/backend.h"
#include "threading/team.h"

namespace bfblas {

// Rows of A, columns of B and values of K in a cache block.
struct Blocks {
  Index mc = 0, nc = 0, kc = 0;
};

// Tests compare the same weights with and without it.
enum class Compression : std::uint8_t { kWhereItPays, kNever, kAtAnySize };

struct Settings {
  const Backend* backend = nullptr;
  Index l2_bytes = 0;  // 0 asks the core that runs
  Blocks blocks;       // 0 leaves a size to the planner, which rounds and bounds the others
  ThreadLimits thread_limits{};
  bfblas_threading threading = BFBLAS_THREADING_AUTO;
  bool verbose = false;
  bool eager_threads = false;  // lets tests reach the workers with small products
  Compression compression = Compression::kWhereItPays;
};

namespace detail {
[[gnu::visibility("hidden")]] extern Settings settings;
[[gnu::visibility("hidden")]] extern std::atomic<bool> settings_loaded;
void load_settings();
}  // namespace detail

inline Settings& settings() {
  if (!detail::settings_loaded.load(std::memory_order_acquire)) [[unlikely]]
    detail::load_settings();
  return detail::settings;
}

// Null if a call has more to do than compute: load the settings, or be logged.
inline const Settings* quiet_settings() {
  return detail::settings_loaded.load(std::memory_order_acquire) && !detail::settings.verbose ? &detail::settings
                                                                                              : nullptr;
}

}  // namespace bfblas
