#include "threading/host.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <strings.h>

#include <algorithm>
#include <climits>
#include <span>

#include "os/cgroup.h"

namespace bfblas {
namespace {

// Python wheels each bring a runtime of their own. Entries are only added, so that reading them needs no lock.
constexpr int kMostRuntimes = 8;
OpenMp runtime_storage[kMostRuntimes];
std::atomic<int> runtime_count, global_runtime;
std::atomic<std::size_t> thread_local_bytes;

std::atomic<std::int64_t> last_look_ns;
std::atomic<unsigned long long> loads_seen;
std::atomic<bool> looking, walking;
std::atomic<int> forks_under_way;

pthread_once_t machine_once = PTHREAD_ONCE_INIT;
struct {
  CpuSet cpus;
  int usable_cpus;
  bool forked;
} machine;

// A child would inherit the loader's list locked, and hang in dlopen. So a fork waits for a walk of the list to end. No
// walk ever waits for a fork, which would deadlock with a host that holds a lock of its own around its calls.
[[gnu::constructor]] void prepare_for_forks() {
  const auto before = [] {
    ++forks_under_way;
    while (walking) sched_yield();
  };
  const auto in_child = [] {
    forks_under_way = 0;
    looking = walking = false;
    machine_once = PTHREAD_ONCE_INIT;
    machine.forked = true;
  };
  pthread_atfork(before, [] { --forks_under_way; }, in_child);
}

struct Survey {
  unsigned long long loads;
  std::size_t thread_local_bytes;
  int runtimes_to_skip;
  char runtime[1024];  // the path of the next one
};

int survey_library(dl_phdr_info* library, std::size_t /*size*/, void* erased) {
  Survey& survey = *static_cast<Survey*>(erased);
  survey.loads = library->dlpi_adds;
  if (survey.loads == loads_seen) return 1;
  for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    if (segment.p_type == PT_TLS) survey.thread_local_bytes += segment.p_memsz;
  }
  const char* slash = std::strrchr(library->dlpi_name, '/');
  for (const char* prefix : {"libgomp", "libomp", "libiomp"}) {
    if (std::strncmp(slash ? slash + 1 : library->dlpi_name, prefix, std::strlen(prefix)) != 0) continue;
    if (survey.runtimes_to_skip-- == 0) std::snprintf(survey.runtime, sizeof survey.runtime, "%s", library->dlpi_name);
  }
  return 0;
}

// Looks a runtime up by its file, because dlsym alone would miss one that was loaded with RTLD_LOCAL. The handle is
// never closed, so that the functions stay callable and the runtime keeps its place among the libraries.
void record_runtime(const char* path) {
  void* handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  bool complete = handle != nullptr;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(handle ? dlsym(handle, name) : nullptr);
    complete = complete && function;
  };
  OpenMp& runtime = runtime_storage[runtime_count];
  find(runtime.parallel, "GOMP_parallel");
  find(runtime.thread_num, "omp_get_thread_num");
  find(runtime.max_threads, "omp_get_max_threads");
  find(runtime.in_parallel, "omp_in_parallel");
  find(runtime.proc_bind, "omp_get_proc_bind");
  find(runtime.num_places, "omp_get_num_places");
  find(runtime.place_num_procs, "omp_get_place_num_procs");
  find(runtime.place_proc_ids, "omp_get_place_proc_ids");
  if (!complete) runtime.parallel = nullptr;
  find(runtime.known_threads, "__kmpc_global_num_threads");
  const char* policy = std::getenv("OMP_WAIT_POLICY");
  runtime.sleeps_at_once = policy && strcasecmp(policy, "passive") == 0;
  if (reinterpret_cast<void*>(runtime.parallel) == dlsym(RTLD_DEFAULT, "GOMP_parallel"))
    global_runtime = +runtime_count;
  dlerror();  // the host must not find an error of ours there
  ++runtime_count;
}

// Starts with the runtime in the global scope, which is the one that most of the host's code is bound to.
template <class Test>
const OpenMp* find_runtime(Test test) {
  for (int count = runtime_count, i = 0; i < count; ++i) {
    const OpenMp& runtime = runtime_storage[(global_runtime + i) % count];
    if (runtime.parallel && test(runtime)) return &runtime;
  }
  return nullptr;
}

// Binding cuts the main thread's mask down to the first place, but the program was given them all. A mask without that
// place is the host's own choice.
void add_places(const OpenMp& runtime, CpuSet& cpus) {
  int ids[1024];
  for (int place = 0; place < runtime.num_places(); ++place) {
    const int count = runtime.place_num_procs(place);
    if (count < 1 || count > std::ssize(ids)) return;
    runtime.place_proc_ids(place, ids);
    if (place == 0 && !cpus.has(ids[0])) return;
    for (const int cpu : std::span(ids, count)) cpus.add(cpu);
  }
}

const auto& read_machine() {
  pthread_once(&machine_once, [] {
    machine.cpus = CpuSet::of_process();
    if (const OpenMp* runtime = bound_openmp()) add_places(*runtime, machine.cpus);
    machine.usable_cpus = std::clamp(machine.cpus.count(), 1, cgroup_cpu_quota().value_or(INT_MAX));
    machine.forked = machine.forked || was_forked();
  });
  return machine;
}

}  // namespace

bool look_at_host(std::int64_t now_ns) {
  constexpr std::int64_t kIntervalNs = 500'000;
  if (now_ns - last_look_ns.load(std::memory_order_relaxed) < kIntervalNs) return true;
  // Another caller's look may be about to find the runtime whose team this thread is in.
  if (!spin_until([] { return !looking.exchange(true); }, 5'000)) return false;
  for (;;) {
    Survey survey = {0, 0, runtime_count, ""};
    walking = true;
    const bool has_news = forks_under_way == 0 && dl_iterate_phdr(survey_library, &survey) == 0;
    walking = false;
    if (!has_news) break;
    thread_local_bytes = survey.thread_local_bytes;
    if (*survey.runtime && runtime_count < kMostRuntimes) {
      record_runtime(survey.runtime);
    } else {
      loads_seen = survey.loads;
      break;
    }
  }
  const bool known = loads_seen != 0;
  if (known) last_look_ns.store(now_ns, std::memory_order_relaxed);
  looking = false;
  return known;
}

bool in_openmp_region() {
  return find_runtime([](const OpenMp& runtime) { return runtime.has_started() && runtime.in_parallel(); });
}

const OpenMp* host_openmp() {
  const OpenMp* started = find_runtime([](const OpenMp& runtime) { return runtime.has_started(); });
  return started ? started : find_runtime([](const OpenMp&) { return true; });
}

const OpenMp* bound_openmp() {
  return find_runtime([](const OpenMp& runtime) { return runtime.has_started() && runtime.proc_bind() != 0; });
}

bool in_forked_child() { return read_machine().forked; }
const CpuSet& given_cpus() { return read_machine().cpus; }
int usable_cpus() { return read_machine().usable_cpus; }

std::size_t thread_stack_bytes() { return (std::size_t{1} << 20) + thread_local_bytes; }

}  // namespace bfblas
