#include "lib/api/integer_width.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdint>

namespace bfblas {
namespace {

// Null if the address is not in a shared library.
void* library_at(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

void* find_in(void* library, const char* name) {
  void* found = dlsym(library, name);
  dlclose(library);
  return found;
}

bool ask(const void* caller, const char* routine) {
  // A library that was loaded with local scope has its BLAS among its own dependencies.
  void* callers_library = library_at(caller);
  void* replaced = callers_library ? find_in(callers_library, routine) : nullptr;
  if (!replaced) replaced = dlsym(RTLD_NEXT, routine);
  void* blas = replaced ? library_at(replaced) : nullptr;
  using Isamax = int(const std::int64_t*, const float*, const std::int64_t*);
  auto* isamax = reinterpret_cast<Isamax*>(blas ? find_in(blas, "isamax_") : nullptr);
  dlerror();  // the host must not find an error of ours there
  // This length is 1 in its first 32 bits, and negative as a whole. The largest of no values is at 0.
  constexpr std::int64_t kLength = 1 - (std::int64_t{1} << 32), kIncrement = 1;
  constexpr float kValue = 1;
  return isamax && isamax(&kLength, &kValue, &kIncrement) == 0;
}

}  // namespace

bool expects_64_bit_integers(const void* caller, const char* routine) {
  // Asking takes the loader's lock, so the answers for recent callers are kept, each in the last bit of its address.
  static constinit std::atomic<std::uintptr_t> answers[31];
  const auto address = reinterpret_cast<std::uintptr_t>(caller) & ~std::uintptr_t{1};
  auto& kept = answers[address % 31];
  std::uintptr_t answer = kept.load(std::memory_order_relaxed);
  if ((answer & ~std::uintptr_t{1}) != address) kept = answer = address | ask(caller, routine);
  return answer & 1;
}

}  // namespace bfblas
