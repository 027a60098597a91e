#include "gap.h"

#include "routines.h"

namespace bench {
namespace {

void spin(void* seconds) {
  for (const double end = now() + *static_cast<double*>(seconds); now() < end;) {
  }
}

}  // namespace

Gap::Gap(bool openmp) {
  // The runtime is in the global scope, as it is in a program that was linked with it.
  if (openmp) parallel_ = Library::load("libgomp.so.1", RTLD_GLOBAL).get<Parallel>("GOMP_parallel");
}

void Gap::spend(double seconds) const {
  constexpr unsigned kDefaultTeam = 0;
  if (parallel_ != nullptr) {
    parallel_(spin, &seconds, kDefaultTeam, 0);
  } else {
    spin(&seconds);
  }
}

}  // namespace bench
