#include "threading/crew.h"

#include <bit>
#include <csignal>
#include <span>

#include "threading/host.h"
#include "threading/onetbb.h"

namespace bfblas {
namespace {

enum State : std::uint32_t { kVacant, kStarting, kPresent, kWorking, kAsleep };

struct alignas(128) Seat {
  std::atomic<Job*> offer;  // whoever exchanges it for null has it: the helper to run, or the caller to withdraw
  int share;
  std::atomic<std::uint32_t> state;
  std::atomic<bool> awaited, lacks_scratch;

  bool change(std::uint32_t from, State to) { return state.compare_exchange_strong(from, to); }
};

// A set of seats that threads take members from.
class SeatSet {
 public:
  void add(int seat) { words_[seat / 64].fetch_or(std::uint64_t{1} << seat % 64); }

  // Returns -1 if the set is empty.
  int take() {
    for (int word = 0; word < kWords; ++word) {
      for (std::uint64_t bits = words_[word]; bits != 0;) {
        if (words_[word].compare_exchange_weak(bits, bits & (bits - 1))) return 64 * word + std::countr_zero(bits);
      }
    }
    return -1;
  }

  // Adds the lowest seats that are not members yet, as many as there are places, and returns those that it filled.
  std::span<std::uint16_t> add_lowest(std::span<std::uint16_t> places) {
    std::size_t count = 0;
    for (int word = 0; word < kWords && count < places.size(); ++word) {
      std::uint64_t old = words_[word], now = 0;
      do {
        now = old;
        for (std::size_t i = count; i < places.size(); ++i) now |= now + 1;
      } while (!words_[word].compare_exchange_weak(old, now));
      for (std::uint64_t bits = now ^ old; bits != 0; bits &= bits - 1) {
        places[count++] = 64 * word + std::countr_zero(bits);
      }
    }
    return places.first(count);
  }

  // The seats are in ascending order.
  void remove(std::span<const std::uint16_t> members) {
    for (std::size_t i = 0; i < members.size();) {
      const int word = members[i] / 64;
      std::uint64_t bits = 0;
      for (; i < members.size() && members[i] / 64 == word; ++i) bits |= std::uint64_t{1} << members[i] % 64;
      words_[word].fetch_and(~bits);
    }
  }

  void clear() { std::ranges::fill(words_, 0); }

 private:
  static constexpr int kWords = kMostThreads / 64;
  alignas(128) std::atomic<std::uint64_t> words_[kWords];
};

Seat seats[kMostThreads];
SeatSet claimed;                     // by a call that is running
SeatSet wanted;                      // vacant, and offered a share
std::atomic<const OneTbb*> workers;  // null until a call has asked for them
std::atomic<bool> hires_workers;
// Plain threads have filled the seats below this, so the system has room for as many workers. Once a thread has failed
// to start it is negative: oneTBB would end the process where a plain thread merely stays away.
std::atomic<int> proven_seats;

[[gnu::constructor]] void empty_seats_after_fork() {
  pthread_atfork(nullptr, nullptr, [] {
    // Writing only where something differs leaves the pages of unused seats untouched.
    for (Seat& seat : seats) {
      if (seat.offer || seat.state != kVacant) seat.offer = nullptr, seat.state = kVacant;
    }
    claimed.clear();
    wanted.clear();
    workers = nullptr;
    hires_workers = false;
  });
}

bool takes_a_worker(int index) { return index > 0 && index < proven_seats && hires_workers; }

void serve(void* erased);

void start_thread(int index) {
  Seat& seat = seats[index];
  if (!seat.change(kVacant, kStarting)) return;
  // A thread inherits its creator's mask. Only the faults that it causes itself are left to reach the host's handlers.
  sigset_t blocked, usual;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&blocked, fault);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, thread_stack_bytes());
  pthread_sigmask(SIG_BLOCK, &blocked, &usual);
  pthread_t thread;
  const bool started = pthread_create(&thread, &attributes, [](void* own) { return serve(own), own; }, &seat) == 0;
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  pthread_attr_destroy(&attributes);
  if (started) {
    // Its creator may be pinned to one CPU.
    pthread_setaffinity_np(thread, sizeof(CpuSet), given_cpus().data());
    pthread_detach(thread);
  } else {
    wanted.clear();
  }
  for (int proven = proven_seats; proven >= 0 && (!started || proven <= index);) {
    if (proven_seats.compare_exchange_weak(proven, started ? index + 1 : -1)) break;
  }
  seat.state = started ? kPresent : kVacant;
}

// Every helper that arrives joins in, so the crew doubles with each round of waking.
void fill_wanted_seats() {
  for (int index; (index = wanted.take()) >= 0;) {
    if (!takes_a_worker(index)) {
      start_thread(index);
    } else if (seats[index].change(kVacant, kPresent)) {
      workers.load()->enqueue(index, serve, &seats[index]);
    }
  }
}

// Returns false once the helper has given up its seat.
bool await_offer(Seat& seat) {
  if (spin_until([&] { return seat.offer.load(std::memory_order_relaxed); }, kLingerNs)) return true;
  if (const OneTbb* tbb = workers; tbb && &seat == seats) {
    seat.state = kAsleep;
    if (!seat.offer) sleep_on(seat.state, kAsleep);
    if (!seat.change(kAsleep, kPresent) || seat.offer) return true;
    if (int proven = proven_seats; proven > 0) proven_seats.compare_exchange_strong(proven, 0);
    tbb->release_workers();
  }
  seat.state = kVacant;
  return seat.offer && seat.change(kVacant, kPresent);
}

void serve(void* erased) {
  Seat& seat = *static_cast<Seat*>(erased);
  while (seat.state == kStarting) sched_yield();
  while (await_offer(seat)) {
    // This comes before taking the offer, as it may need the loader's lock and the caller may be holding that.
    fill_wanted_seats();
    seat.state = kWorking;
    if (const Job* job = seat.offer.exchange(nullptr)) {
      seat.lacks_scratch.store(!job->help(seat.share), std::memory_order_relaxed);
    }
    seat.state = kPresent;
    if (seat.awaited) wake_sleeper(seat.state);
  }
}

// Offers each seat a share, makes sure that one helper is on its way, and leaves it to fetch the others.
void summon(std::span<const std::uint16_t> team, Job& job) {
  const auto is_vacant = [](int index) { return seats[index].state == kVacant; };
  for (const int index : team) {
    if (is_vacant(index)) wanted.add(index);
  }
  // Plain stores to all the seats overlap, where an atomic operation on each would wait for the one before.
  for (int share = 1; const int index : team) {
    seats[index].share = share++;
    seats[index].offer.store(&job, std::memory_order_release);
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
  Seat& first = seats[team.front()];
  if (first.state == kAsleep && first.change(kAsleep, kPresent)) wake_sleeper(first.state);
  if (std::ranges::all_of(team, is_vacant)) start_thread(team.front());
}

// Waits until the helper can no longer touch the job, and returns whether the seat had one to offer a share to.
bool dismiss(int index) {
  Seat& seat = seats[index];
  if (!seat.offer || !seat.offer.exchange(nullptr)) {
    const auto is_done = [&] { return seat.state != kWorking; };
    if (!spin_until(is_done, kLingerNs)) {
      seat.awaited = true;
      while (!is_done()) sleep_on(seat.state, kWorking);
      seat.awaited = false;
    }
    return !seat.lacks_scratch.load(std::memory_order_relaxed);
  }
  // The helper came too late. If it needs a thread of its own, find out whether it can have one.
  if (takes_a_worker(index)) return true;
  if (proven_seats >= 0) start_thread(index);
  while (seat.state == kStarting) sched_yield();
  return seat.state != kVacant;
}

}  // namespace

bool crew_was_refused_a_thread() { return proven_seats < 0; }

int run_on_crew(Job& job, const void* context) {
  if (context && !workers) workers = static_cast<const OneTbb*>(context);
  if (hires_workers != (context != nullptr)) hires_workers = context != nullptr;
  std::uint16_t places[kMostThreads];
  const std::span team = claimed.add_lowest({places, static_cast<std::size_t>(job.threads() - 1)});
  if (!team.empty()) summon(team, job);
  job.lead();
  const auto helpers = std::ranges::count_if(team, dismiss);
  claimed.remove(team);
  return 1 + static_cast<int>(helpers);
}

}  // namespace bfblas
