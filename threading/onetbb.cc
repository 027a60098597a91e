#include "threading/onetbb.h"

#include <dlfcn.h>

#include "os/pages.h"
#include "threading/host.h"

namespace bfblas {
namespace {

const OneTbb* load() {
  // oneTBB ends the process if one of its workers lacks memory. Each needs a stack, scratch and a heap of 64 MiB.
  constexpr std::size_t kWorkerBytes = std::size_t{80} << 20;
  if (!has_address_space((usable_cpus() + 1) * kWorkerBytes)) return nullptr;
  void* module = dlopen("libbfblas_tbb.so", RTLD_NOW | RTLD_LOCAL);
  const auto* found = static_cast<const OneTbb*>(module ? dlsym(module, "bfblas_onetbb_1") : nullptr);
  dlerror();  // the host must not find an error of ours there
  return found && found->stack_bytes() >= thread_stack_bytes() ? found : nullptr;
}

}  // namespace

const OneTbb* onetbb() {
  // Racing first calls load the same module, so this needs no lock that a fork could leave held.
  static constinit std::atomic<const OneTbb*> module;
  static constinit std::atomic<bool> tried;
  if (!tried.load(std::memory_order_acquire)) {
    module = load();
    tried = true;
  }
  return module;
}

}  // namespace bfblas
