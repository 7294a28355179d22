#include "simulator/runtime/server/kernel_file.h"

#include "hccl/text/json.h"

namespace hcclsim::runtime {

absl::StatusOr<wire::Message> ReadKernels(std::string_view json) {
  JsonParser parser;
  HCCLSIM_ASSIGN_OR_RETURN(const Json root, parser.Parse(json));
  HCCLSIM_ASSIGN_OR_RETURN(const auto kernels, root.Members());
  wire::Message reply;
  for (const auto& [name, kernel] : kernels) {
    // A key of any other form, such as a note, names no kernel.
    if (!kernel.is_object()) continue;
    HCCLSIM_ASSIGN_OR_RETURN(const std::string_view library, kernel["opInfo"]["kernelSo"].String());
    HCCLSIM_ASSIGN_OR_RETURN(const std::string_view function,
                             kernel["opInfo"]["functionName"].String());
    reply.PutText(std::string(name)).PutText(std::string(library)).PutText(std::string(function));
  }
  return reply;
}

}  // namespace hcclsim::runtime
