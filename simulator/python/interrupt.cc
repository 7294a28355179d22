#include "simulator/python/interrupt.h"

#include <unistd.h>

#include <csignal>
#include <optional>

namespace hcclsim::python {
namespace {

// The handler may run on any thread, even as a scope ends, so what it touches is static.
std::optional<ProgressMeter> signalled;
struct sigaction former_action;
bool in_scope = false;  // only the main thread uses it

void OnInterrupt(int signal, siginfo_t* info, void* context) {
  signalled->Interrupt();
  if ((former_action.sa_flags & SA_SIGINFO) != 0) {
    former_action.sa_sigaction(signal, info, context);
  } else {
    former_action.sa_handler(signal);
  }
}

bool OnMainThread() {
  static thread_local const bool kIsMain = gettid() == getpid();
  return kIsMain;
}

// The meter that SIGINT interrupts; null on any thread but the main one, as in Python.
const ProgressMeter* SignalledMeter() {
  if (!OnMainThread()) return nullptr;
  return in_scope ? &*signalled : &signalled.emplace();
}

}  // namespace

InterruptScope::InterruptScope() : meter_(SignalledMeter()) {
  if (!OnMainThread() || in_scope) return;
  sigaction(SIGINT, nullptr, &former_action);
  if (former_action.sa_handler == SIG_DFL || former_action.sa_handler == SIG_IGN) return;
  struct sigaction action = former_action;
  action.sa_sigaction = OnInterrupt;
  action.sa_flags |= SA_SIGINFO;
  installed_ = in_scope = sigaction(SIGINT, &action, nullptr) == 0;
}

InterruptScope::~InterruptScope() {
  if (!installed_) return;
  in_scope = false;
  // An algorithm written in Python may have set a handler of its own, which then stays.
  struct sigaction current{};
  sigaction(SIGINT, &former_action, &current);
  if (current.sa_sigaction != OnInterrupt) sigaction(SIGINT, &current, nullptr);
}

}  // namespace hcclsim::python
