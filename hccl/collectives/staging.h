// Adds to a plan the copies between the caller's buffers and the vector that it works on.
#pragma once

#include "hccl/algorithms/plan.h"

namespace hcclsim {

enum class Staging : uint8_t {
  kNone,        // the vector is the caller's output
  kAround,      // one copy in before the first step, and one out after the last
  kOverlapped,  // each range goes in just before its first use, and out just after its last change
};

// `given` is the part of the vector that the input holds, and `wanted` the part that the output
// must hold. What a last step pulls from a peer goes straight to the output.
void AddStaging(Plan& plan, Extent given, Extent wanted, Staging staging);

}  // namespace hcclsim
