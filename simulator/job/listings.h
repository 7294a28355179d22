// Answers that have a line for each task or vector. They may be larger than memory, so they go to
// the caller's Output as they are made.
#pragma once

#include "hccl/vectors/hex.h"
#include "hccl/vectors/lines.h"
#include "simulator/job/job.h"

namespace hcclsim::job {

enum class Listing : uint8_t {
  kScheduleFile,
  kDescriptors,  // in HCCL's wording
  kEncodings,    // a vector for each SQE and WQE
};

absl::Status List(const BuiltJob& built, Listing listing, Output& out, const Context& context = {});

// One line out for each line of `file`. Fails once all are written, if any was refused.
absl::Status ConvertVectors(File file, vectors::Conversion conversion, Output& out,
                            const Context& context = {});

// `file` with its text, for a caller that must look at it first.
absl::StatusOr<File> Loaded(File file, const Context& context = {});

}  // namespace hcclsim::job
