// Calls bfblas before main and after it. It does not link bfblas, so the loader is free to initialise it first.
#include "gate.h"
#include "process.h"

namespace {

struct Lifetime {
  Lifetime() {
    // Registered before the first call, so it runs after anything that the library or oneTBB registers then.
    std::atexit([] { host::require(host::Product(host::kLarge).runs_right(), "call from an atexit handler"); });
    host::Product product(host::kLarge);
    ran = host::threads_in_call(product, 1) > 0;
  }
  ~Lifetime() { host::require(host::Product(host::kLarge).runs_right(), "call from a static destructor"); }
  bool ran;
};

const Lifetime kLifetime;

}  // namespace

extern "C" bool constructor_ran() { return kLifetime.ran; }
