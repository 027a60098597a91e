// Loads one library, prints the seconds that took, its address and the name of its kernels, then answers each line of
// stdin:
//   prepare KEY=VALUE...   ok | unsupported
//   check SAMPLES          ok | wrong             one call, between two trace marks
//   time SECONDS GAP       seconds a call
//   operands               address and bytes of A, B and C
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <latch>
#include <numeric>
#include <sstream>
#include <thread>
#include <vector>

#include "gap.h"
#include "routines.h"

namespace bench {
namespace {

// An unallocated hint, which CPUs ignore and trace/plugin.cc looks for.
__attribute__((noinline)) void trace_mark() {
#ifdef __aarch64__
  asm volatile("hint #127" ::: "memory");
#endif
}

// One calling thread's work. A cold call goes round copies of its weights.
class Caller {
 public:
  Caller(const Library& library, const Call& call) : operands_(make_operands(call)) {
    constexpr size_t kMostCopies = 4096;
    const auto weights = weights_of(call);
    const size_t copies = (static_cast<size_t>(call.cold) << 20) / ((operands_.*weights).bytes + 1) + 1;
    calls_.push_back(bind_routine(library, call, operands_));
    while (calls_.size() < std::min(copies, kMostCopies)) {
      Operands copy = operands_;
      copy.*weights = clone(operands_.*weights, call);
      calls_.push_back(bind_routine(library, call, copy));
    }
  }

  [[nodiscard]] const Operands& operands() const { return operands_; }
  [[nodiscard]] const BoundCall& first() const { return calls_.front(); }

  // The mean of `repeats` calls.
  double time(int repeats) {
    const double start = now();
    for (int i = 0; i < repeats; ++i) {
      calls_[next_]();
      if (++next_ == calls_.size()) next_ = 0;
    }
    return (now() - start) / repeats;
  }

 private:
  Operands operands_;
  std::vector<BoundCall> calls_;
  size_t next_ = 0;
};

// The first third of the time wakes the library's threads and warms the caches, so its samples do not count.
double median_sample(double seconds, const std::function<double()>& sample) {
  const double start = now();
  do {
    sample();
  } while (now() < start + seconds / 3);
  std::vector<double> samples;
  do {
    samples.push_back(sample());
  } while (now() < start + seconds);
  std::ranges::sort(samples);
  return samples[(samples.size() - 1) / 2];
}

double back_to_back_seconds(Caller& caller, double seconds) {
  constexpr double kShortestSample = 20e-6;
  // Warmth does not matter to a call this long.
  if (const double first = caller.time(1); first > 4 * seconds) return first;
  int repeats = 1;
  return median_sample(seconds, [&] {
    const double sample = caller.time(repeats);
    if (sample * repeats < kShortestSample) repeats *= 2;
    return sample;
  });
}

// A library whose idle threads hold up the host's work is charged for the delay.
double spaced_seconds(Caller& caller, double seconds, const Gap& gap, double gap_seconds) {
  return median_sample(seconds, [&] {
    const double due = now() + gap_seconds;
    gap.spend(gap_seconds);
    const double delay = now() - due;
    return delay + caller.time(1);
  });
}

// The inverse of the callers' joint throughput.
double concurrent_seconds(std::vector<Caller>& callers, double seconds) {
  std::vector<double> rates(callers.size());
  std::latch warm(std::ssize(callers));
  std::vector<std::thread> threads;
  threads.reserve(callers.size());
  for (size_t i = 0; i < callers.size(); ++i) {
    threads.emplace_back([&, i] {
      callers[i].time(1);
      warm.arrive_and_wait();
      const double start = now();
      int calls = 0;
      for (; now() < start + seconds; calls += 4) callers[i].time(4);
      rates[i] = calls / (now() - start);
    });
  }
  for (std::thread& thread : threads) thread.join();
  return 1 / std::reduce(rates.begin(), rates.end());
}

class Session {
 public:
  explicit Session(Library library) : library_(library) {}

  std::string answer(const std::string& line) {
    std::istringstream words(line);
    std::ostringstream reply;
    std::string command;
    words >> command;
    if (command == "prepare") return prepare(parse_call(words));
    Caller& caller = callers_.at(0);
    if (int samples = 0; command == "check" && words >> samples) {
      const auto marked = [&] {
        trace_mark();
        caller.first()();
        trace_mark();
      };
      reply << (computes_product(call_, caller.operands(), marked, samples) ? "ok" : "wrong");
    } else if (double seconds = 0, gap = 0; command == "time" && words >> seconds >> gap) {
      reply << time(seconds, gap);
    } else if (command == "operands") {
      for (const Matrix* matrix : {&caller.operands().a, &caller.operands().b, &caller.operands().c}) {
        reply << reinterpret_cast<uintptr_t>(matrix->storage.get()) << ' ' << matrix->bytes << ' ';
      }
    } else {
      throw std::invalid_argument("bad command: " + line);
    }
    return reply.str();
  }

 private:
  double time(double seconds, double gap) {
    if (callers_.size() > 1) return concurrent_seconds(callers_, seconds);
    return gap > 0 ? spaced_seconds(callers_[0], seconds, gap_, gap) : back_to_back_seconds(callers_[0], seconds);
  }

  std::string prepare(const Call& call) {
    gap_ = Gap(call.openmp != 0);
    call_ = call;
    callers_.clear();
    try {
      for (int i = 0; i < call.callers; ++i) callers_.emplace_back(library_, call);
    } catch (const Unsupported&) {
      return "unsupported";
    }
    return "ok";
  }

  Library library_;
  Call call_;
  Gap gap_{false};
  std::vector<Caller> callers_;
};

const char* kernel_name(const Library& library) {
  for (const char* getter : {"bfblas_get_backend", "openblas_get_corename"}) {
    if (library.has(getter)) return library.get<const char*()>(getter)();
  }
  return "-";
}

void serve(const char* path) {
  // Libraries print on stdout too, so replies go through a descriptor of their own.
  const int replies = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const double start = now();
  const Library library = Library::load(path, RTLD_LOCAL);
  const double load_seconds = now() - start;
  const link_map* map = nullptr;
  dlinfo(library.handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  dprintf(replies, "%g %zu %s\n", load_seconds, size_t{map->l_addr}, kernel_name(library));
  Session session(library);
  for (std::string line; std::getline(std::cin, line);) dprintf(replies, "%s\n", session.answer(line).c_str());
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: bench_worker LIBRARY");
  bench::serve(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench_worker: " << error.what() << '\n';
  return 2;
}
