// Tells the simulator where a program crashes, and makes a kernel crash on host memory.
#pragma once

#include <span>

namespace hcclsim::client {

// Takes the fatal signals that the program leaves at their default, and ASan's reports.
void WatchForCrashes();

// While it lives, this thread can report an overflow of its own stack.
class SignalStack {
 public:
  SignalStack();
  ~SignalStack();

 private:
  void* memory_ = nullptr;
};

// Turns each pointer to host memory among a kernel's arguments into one to no memory at all. The
// kernel may still hold it and pass it on, and a crash near it is reported as an access to the
// host.
void HideHostMemory(std::span<char> arguments);

}  // namespace hcclsim::client
