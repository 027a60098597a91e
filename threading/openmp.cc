#include "threading/openmp.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <string_view>

namespace bfblas {
namespace {

using InParallel = int (*)();

// Python wheels each bring a runtime of their own.
std::array<std::atomic<InParallel>, 8> runtimes;
std::atomic<unsigned long long> loads_seen;

bool is_runtime(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("libgomp") || name.starts_with("libomp") || name.starts_with("libiomp");
}

// Looks a runtime up by its file, because dlsym alone would miss one that was loaded with RTLD_LOCAL.
InParallel find_runtime(int wanted, bool& exists) {
  struct Search {
    int skip;
    char path[1024];
  } search{wanted, ""};
  exists = dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* data) -> int {
        auto& found = *static_cast<Search*>(data);
        if (!is_runtime(object->dlpi_name) || found.skip-- > 0) return 0;
        std::snprintf(found.path, sizeof found.path, "%s", object->dlpi_name);
        return 1;
      },
      &search);
  // The handle is never closed, so that the function stays callable.
  void* handle = exists ? dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  return handle ? reinterpret_cast<InParallel>(dlsym(handle, "omp_in_parallel")) : nullptr;
}

unsigned long long count_loads() {
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* data) {
        *static_cast<unsigned long long*>(data) = object->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

bool any_runtime_in_parallel() {
  return std::ranges::any_of(runtimes, [](const auto& runtime) {
    const InParallel in_parallel = runtime.load();
    return in_parallel && in_parallel();
  });
}

}  // namespace

bool in_openmp_region() {
  // Asking first keeps the threads of a region off the loader's lock.
  if (any_runtime_in_parallel()) return true;
  const unsigned long long loads = count_loads();
  if (loads == loads_seen.load()) return false;
  bool exists = true;
  for (int i = 0; exists && i < std::ssize(runtimes); ++i) runtimes[i].store(find_runtime(i, exists));
  loads_seen.store(loads);
  return any_runtime_in_parallel();
}

}  // namespace bfblas
