// The flags of `codegen` beside those of its job.
#pragma once

#include "simulator/job/codegen.h"
#include "simulator/options/requests.h"

namespace hcclsim::options {

inline absl::StatusOr<job::CodegenRequest> ReadCodegenRequest(const Arguments& arguments) {
  if (!arguments.Has("--output")) return Invalid("give the folder to write, as in -o my_operator");
  job::CodegenRequest request = {.folder = arguments.Text("--output"),
                                 .force = arguments.Has("--force")};
  arguments.Copy("--entry", request.entry);
  return request;
}

}  // namespace hcclsim::options
