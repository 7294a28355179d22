#include "simulator/runtime/client/crashes.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "simulator/runtime/client/comm.h"

namespace hcclsim::client {
namespace {

constexpr size_t kSignalStackBytes = size_t{256} << 10;
// Linux leaves the addresses empty that differ in this bit from those that it hands out.
constexpr uintptr_t kHidingBit = uintptr_t{1} << 46;

bool IsMapped(uintptr_t address) {
  static const auto page = static_cast<uintptr_t>(getpagesize());
  return msync(HandleOf(address / page * page), page, MS_ASYNC) == 0;
}

// Smaller numbers are more likely sizes than addresses.
bool IsHostMemory(uintptr_t address) {
  return address >> 46 != 0 && address >> 48 == 0 &&
         ToWire(HandleOf(address)) == wire::kHostPointer && IsMapped(address);
}

// Reporting is not safe in a handler, as the crash may have left a lock held. The alarm ends the
// process in that case.
void OnSignal(int signal, siginfo_t* info, void*) {
  constexpr unsigned int kSeconds = 10;
  alarm(kSeconds);
  const bool host_memory = signal == SIGSEGV && CurrentThread().in_kernel &&
                           IsHostMemory(NumberOf(info->si_addr) ^ kHidingBit);
  Ask("an access to memory", Verb::kCrash, {static_cast<uint64_t>(signal), host_memory});
  raise(signal);
}

void OnSanitizerReport(const char* report) {
  const char* cause = std::strstr(report, "AddressSanitizer: ");
  if (cause == nullptr) return;
  const char* kind = std::strchr(cause, ' ') + 1;
  Ask("an access to memory", Verb::kCrash,
      Message{0, false}.PutText({cause, kind + std::strcspn(kind, " \n")}));
}

}  // namespace

void WatchForCrashes() {
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_sigaction = OnSignal;
    action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
    sigaction(signal, &action, nullptr);
  }
  if (void* set = dlsym(RTLD_DEFAULT, "__asan_set_error_report_callback")) {
    reinterpret_cast<void (*)(void (*)(const char*))>(set)(OnSanitizerReport);
  }
}

SignalStack::SignalStack() {
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  memory_ = std::malloc(kSignalStackBytes);
  stack = {.ss_sp = memory_, .ss_size = kSignalStackBytes};
  if (memory_ != nullptr) sigaltstack(&stack, nullptr);
}

SignalStack::~SignalStack() {
  const stack_t none{.ss_flags = SS_DISABLE};
  if (memory_ != nullptr) sigaltstack(&none, nullptr);
  std::free(memory_);
}

void HideHostMemory(std::span<char> arguments) {
  for (; arguments.size() >= sizeof(uintptr_t); arguments = arguments.subspan(sizeof(uintptr_t))) {
    uintptr_t word = 0;
    std::memcpy(&word, arguments.data(), sizeof(word));
    if (!IsHostMemory(word) || IsDeviceContext(HandleOf(word)) || IsMapped(word ^ kHidingBit))
      continue;
    word ^= kHidingBit;
    std::memcpy(arguments.data(), &word, sizeof(word));
  }
}

}  // namespace hcclsim::client
