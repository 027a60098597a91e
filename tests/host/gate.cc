#include "gate.h"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>

namespace host {
namespace {

// Only a failing test waits this long.
constexpr int kPatienceMs = 10'000;
constexpr int kStragglerMs = 20;

std::span<char> pages;
std::atomic<int> arrived, quorum;
std::atomic<bool> is_open;
struct sigaction previous_action;

void sleep_ms(int duration) { poll(nullptr, 0, duration); }

void hold_thread(int /*signal*/, siginfo_t* info, void* /*context*/) {
  const char* address = static_cast<char*>(info->si_addr);
  if (address < pages.data() || address >= pages.data() + pages.size()) {
    sigaction(SIGSEGV, &previous_action, nullptr);  // A real crash: let it happen again, unhandled.
    return;
  }
  ++arrived;
  for (int waited = 0; waited < kPatienceMs && arrived < quorum && !is_open; ++waited) sleep_ms(1);
  if (!is_open) sleep_ms(kStragglerMs);
  Gate::open();
}

}  // namespace

Gate::Gate(std::span<bfblas_bf16> operand) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t lead = -reinterpret_cast<uintptr_t>(operand.data()) % page;
  pages = {reinterpret_cast<char*>(operand.data()) + lead, (operand.size_bytes() - lead) / page * page};
  arrived = 0;
  quorum = INT_MAX;
  is_open = false;
  struct sigaction action{};
  action.sa_sigaction = hold_thread;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &previous_action);
  mprotect(pages.data(), pages.size(), PROT_NONE);
}

Gate::~Gate() {
  open();
  sigaction(SIGSEGV, &previous_action, nullptr);
}

void Gate::open_after(int threads) { quorum = threads; }

void Gate::open() {
  mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE);
  is_open = true;
}

void Gate::wait_for(int threads) {
  while (arrived < threads) sleep_ms(1);
}

int Gate::arrivals() { return arrived; }

}  // namespace host
