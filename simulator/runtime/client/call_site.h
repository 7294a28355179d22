// Where in the program a call of the runtime comes from.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "simulator/runtime/wire.h"

namespace hcclsim::client {

// An address within each call that this thread is in, the latest first. In a kernel it ends with
// the kernel's own function.
std::vector<uintptr_t> CallStack();

// The arguments of kDefineSite, without the runtime's own frames.
wire::Message DescribeSite(std::string_view callee, const std::vector<uintptr_t>& stack);

// Calls `kernel`, so that CallStack knows where it begins.
unsigned int CallKernel(unsigned int (*kernel)(void*), void* argument);

}  // namespace hcclsim::client
