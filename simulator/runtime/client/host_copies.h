// Queued copies to and from the host. The simulator cannot reach a program's own memory, so each
// goes through a buffer on the device.
#pragma once

#include "simulator/runtime/client/link.h"

namespace hcclsim::client {

// Either end, or both, may be host memory.
Reply QueueCopy(const char* caller, void* dst, const void* src, size_t bytes, aclrtStream stream);

// Asks for a wait of the host, and then hands over the bytes of the copies that have run.
Reply Synchronize(const char* caller, Verb verb, const Message& arguments = {});

}  // namespace hcclsim::client
