// How many threads a call's work pays for: pure functions of the work and the time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace bfblas {

// A helper waits this long for the next call. That spans the other work between the layers of a model.
constexpr std::int64_t kLingerNs = 400'000;
// No executor gains from a smaller share than this.
constexpr double kLeastShareNs = 1.2e3;

// Work that a call must bring, in nanoseconds on one thread.
struct ThreadCosts {
  double least_share;  // for each thread that is awake
  double first_wake;   // to wake any
  double each_wake;    // for each thread that is woken
};

// Measured on Zen 5. The crew's caller works while its helpers wake, but a host's pool makes it wait for them.
constexpr ThreadCosts kCrewCosts = {kLeastShareNs, 120e3, 4e3};
constexpr ThreadCosts kNewThreadCosts = {kLeastShareNs, 600e3, 12e3};
constexpr ThreadCosts kOpenMpCosts = {1.6e3, 250e3, 4e3};
constexpr ThreadCosts kPoolCosts = {2.2e3, 250e3, 4e3};
// For a pool whose threads go to sleep after every call.
constexpr ThreadCosts kSleepyPoolCosts = {60e3, 250e3, 4e3};

// Calls that follow one another closely share the cost of waking threads. This is the work that they have saved up
// towards it after a pause of `gap_ns`. It drains meanwhile, so that rare small calls keep no thread spinning.
inline double credit_after(double credit_ns, std::int64_t gap_ns) {
  constexpr double kMostCreditNs = 4e6, kDrain = 0.1;
  if (gap_ns > kLingerNs) return 0;
  return std::clamp(credit_ns - kDrain * static_cast<double>(gap_ns), 0.0, kMostCreditNs);
}

inline int threads_for(int cpus, float cpus_per_thread) {
  return cpus_per_thread == 1 ? cpus : static_cast<int>(static_cast<float>(cpus - 1) / cpus_per_thread) + 1;
}

inline int threads_that_pay(double work_ns, double credit_ns, const ThreadCosts& costs, int limit) {
  // The caller spends this long on each helper, so beyond the square root of the ratio more of them are a loss.
  constexpr double kHandOverNs = 40;
  if (work_ns + credit_ns < costs.first_wake) return 1;
  const double threads = std::min({work_ns / costs.least_share, std::sqrt(work_ns / kHandOverNs),
                                   (work_ns + credit_ns) / costs.each_wake, static_cast<double>(limit)});
  return std::max(1, static_cast<int>(threads));
}

}  // namespace bfblas
