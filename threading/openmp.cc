#include "threading/openmp.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <string_view>

namespace bfblas {
namespace {

struct Runtime {
  std::atomic<int (*)()> in_parallel;
  std::atomic<int (*)(void*)> threads;  // only LLVM's and Intel's have it

  bool has_this_thread() const {
    const auto ask = in_parallel.load();
    const auto count = threads.load();
    // Asking starts such a runtime, and it aborts if another copy has already started.
    return ask && (!count || count(nullptr) > 1) && ask();
  }
};

// Python wheels each bring a runtime of their own. Entries are only added, so that reading them needs no lock.
constinit std::array<Runtime, 8> runtimes;
std::atomic<unsigned long long> loads_seen;

// A child would inherit the loader's list locked, and hang in dlopen. So a fork waits for a walk to end.
constinit std::mutex walking;

[[gnu::constructor]] void finish_walks_before_fork() {
  const auto resume = [] { walking.unlock(); };
  pthread_atfork([] { walking.lock(); }, resume, resume);
}

// Calls visit(library) for each loaded library until it returns true, and returns whether it did.
template <class Visit>
bool find_library(Visit visit) {
  const std::scoped_lock lock(walking);
  const auto call = [](dl_phdr_info* library, std::size_t, void* erased) -> int {
    return (*static_cast<Visit*>(erased))(*library);
  };
  return dl_iterate_phdr(call, &visit) != 0;
}

bool is_runtime(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("libgomp") || name.starts_with("libomp") || name.starts_with("libiomp");
}

// Looks a runtime up by its file, because dlsym alone would miss one that was loaded with RTLD_LOCAL.
bool record_runtime(int index) {
  char path[1024];
  int skip = index;
  const bool exists = find_library([&](const dl_phdr_info& library) {
    if (!is_runtime(library.dlpi_name) || skip-- > 0) return false;
    std::snprintf(path, sizeof path, "%s", library.dlpi_name);
    return true;
  });
  // The handle is never closed, so that the functions stay callable and the runtime keeps its index.
  if (void* handle = exists ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr) {
    runtimes[index].threads = reinterpret_cast<int (*)(void*)>(dlsym(handle, "__kmpc_global_num_threads"));
    runtimes[index].in_parallel = reinterpret_cast<int (*)()>(dlsym(handle, "omp_in_parallel"));
    dlerror();  // the host must not find an error of ours there
  }
  return exists;
}

}  // namespace

bool in_known_openmp_region() { return std::ranges::any_of(runtimes, &Runtime::has_this_thread); }

bool in_openmp_region() {
  unsigned long long loads = 0;
  find_library([&](const dl_phdr_info& library) {
    loads = library.dlpi_adds;
    return true;
  });
  if (loads != loads_seen.load()) {
    for (int index = 0; index < std::ssize(runtimes) && record_runtime(index);) ++index;
    loads_seen.store(loads);
  }
  return in_known_openmp_region();
}

}  // namespace bfblas
