#include "interposer.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <mutex>
#include <string_view>
#include <utility>

extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
}

namespace host {
namespace {

std::atomic<Resource> watched;
std::atomic<long> count, first_refused = -1, last_refused = -1;
std::atomic<int> cpus;
std::atomic<long> most_threads = LONG_MAX;
const char* mounts;
std::function<void()> walk_action;
thread_local bool is_caller;

bool granted(Resource resource, bool is_scratch = false) {
  if (resource != watched || !(is_caller || is_scratch)) return true;
  const long number = count++;
  if (number < first_refused || number > last_refused) return true;
  errno = ENOMEM;
  return false;
}

bool memory_granted() { return granted(Resource::kMemory); }

long live_threads() {
  struct stat folder{};
  stat("/proc/self/task", &folder);
  return static_cast<long>(folder.st_nlink) - 2;
}

template <class Function>
Function* original(Function* /*replacement*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

void refuse(Resource resource, long first, long last) {
  is_caller = true;
  watched = resource;
  count = 0;
  first_refused = first;
  last_refused = last;
}

long requests() { return count; }

void pretend_cpus(int cpu_count) { cpus = cpu_count; }
void limit_threads(long thread_count) { most_threads = thread_count; }
void pretend_mounts(const char* path) { mounts = path; }
void during_next_library_walk(std::function<void()> action) { walk_action = std::move(action); }

// glibc's headers give the parameters reserved names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

void* malloc(size_t size) noexcept { return memory_granted() ? __libc_malloc(size) : nullptr; }
void* calloc(size_t items, size_t size) noexcept { return memory_granted() ? __libc_calloc(items, size) : nullptr; }
void* realloc(void* old, size_t size) noexcept { return memory_granted() ? __libc_realloc(old, size) : nullptr; }
void* memalign(size_t step, size_t size) noexcept { return memory_granted() ? __libc_memalign(step, size) : nullptr; }
void* aligned_alloc(size_t step, size_t size) noexcept { return memalign(step, size); }

int posix_memalign(void** out, size_t step, size_t size) noexcept {
  void* block = memalign(step, size);
  if (block == nullptr) return ENOMEM;
  *out = block;
  return 0;
}

void* mmap(void* address, size_t size, int protection, int flags, int file, off_t offset) noexcept {
  constexpr size_t kScratchWithSlack = 6 << 20;
  if (!granted(Resource::kMemory, size == kScratchWithSlack)) return MAP_FAILED;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the system call returns the address as an integer.
  return reinterpret_cast<void*>(syscall(SYS_mmap, address, size, protection, flags, file, offset));
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*), void* argument) noexcept {
  static std::mutex one_at_a_time;
  std::unique_lock lock(one_at_a_time, std::defer_lock);
  if (most_threads != LONG_MAX) lock.lock();
  if (!granted(Resource::kThreads) || live_threads() >= most_threads) return EAGAIN;
  return original(pthread_create, "pthread_create")(thread, attributes, run, argument);
}

// glibc 2.36 crashes in the second dlopen that runs out of memory, so its requests are left out.
void* dlopen(const char* path, int flags) noexcept {
  static const auto load = original(dlopen, "dlopen");
  const bool was_caller = std::exchange(is_caller, false);
  void* library = load(path, flags);
  is_caller = was_caller;
  return library;
}

int dl_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* argument) {
  static const auto walk = original(dl_iterate_phdr, "dl_iterate_phdr");
  const auto act = [](dl_phdr_info*, size_t, void*) {
    if (walk_action) std::exchange(walk_action, nullptr)();
    return 1;
  };
  walk(act, nullptr);
  return walk(visit, argument);
}

FILE* fopen64(const char* path, const char* mode) {
  const bool redirected = mounts != nullptr && std::string_view(path) == "/proc/self/mountinfo";
  return original(fopen64, "fopen64")(redirected ? mounts : path, mode);
}

// Which of the two the C++ library calls depends on how it was built.
[[gnu::alias("fopen64")]] FILE* fopen(const char* path, const char* mode);

long sysconf(int name) noexcept {
  if (cpus != 0 && (name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF)) return cpus;
  return __sysconf(name);
}

int sched_getaffinity(pid_t process, size_t size, cpu_set_t* mask) noexcept {
  if (cpus == 0) return original(sched_getaffinity, "sched_getaffinity")(process, size, mask);
  CPU_ZERO_S(size, mask);
  for (int cpu = 0; cpu < cpus; ++cpu) CPU_SET_S(cpu, size, mask);
  return 0;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace host
