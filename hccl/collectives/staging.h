// Adds to a plan the copies between the caller's buffers and the vector that it works on.
#pragma once

#include "hccl/algorithms/plan.h"

namespace hcclsim {

enum class Staging : uint8_t {
  kNone,        // the vector is the caller's output
  kAround,      // one copy in before the first step, and one out after the last
  kOverlapped,  // each range goes in just before its first use, and out just after its last change
  kOwnSlice,    // only the member's own slice is staged; see Algorithm::stages_own_slice
  kOverlappedInOutput,  // as kNone, but each range goes in just before its first use
  kAsA3Rings,           // as kOverlapped; see Algorithm::stages_as_a3_rings
};

inline bool WorksInOutput(Staging staging) {
  return staging == Staging::kNone || staging == Staging::kOverlappedInOutput;
}

// `given` is the part of the vector that the input holds, and `wanted` the part that the output
// must hold. What a last step pulls from a peer goes straight to the output.
void AddStaging(Plan& plan, Extent given, Extent wanted, Staging staging);

// After AddStaging: from `step` on, the vector lies in the scratch space. Only `own` is copied
// there.
void ContinueInScratch(Plan& plan, uint32_t step, Extent own);

// For kOwnSlice. A reduce goes straight from the sender's input, and a copy straight to the
// receiver's output. `place_of` gives where a slice lies in its owner's staging buffer, by its
// offset.
void StageOwnSlice(Plan& plan, Extent own, absl::FunctionRef<uint64_t(uint64_t)> place_of);

}  // namespace hcclsim
