// `codegen`.
#include "simulator/cli/commands.h"
#include "simulator/cli/console.h"
#include "simulator/options/codegen_request.h"
#include "simulator/output/codegen_output.h"

namespace hcclsim::cli {
namespace {

absl::StatusOr<Exit> Codegen(const Arguments& arguments, Console& console) {
  HCCLSIM_ASSIGN_OR_RETURN(const job::CodegenRequest request,
                           options::ReadCodegenRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest job, options::ReadJobRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const job::CodegenResult result,
                           job::Codegen(std::move(job), request, console.context()));
  (arguments.Has("--json") ? output::PrintCodegenJson : output::PrintCodegen)(result,
                                                                              console.out());
  return HasError(result.findings) ? Exit::kWrong : Exit::kDone;
}

}  // namespace

Command CodegenCommand() {
  return {"codegen", "Write a job as the source of a custom AI CPU operator",
          "hcclsim codegen --op allgather --size 64M --algo synth --cluster a2:8+4 -o my_operator",
          Joined({options::JobFlags(),
                  {{"-o,--output", "DIR", "The folder to write"},
                   {"--entry", "SYMBOL", "The name of the operator's function (default Generated)"},
                   {"--force", "", "Replace files that exist"},
                   JsonFlag()}}),
          Codegen};
}

}  // namespace hcclsim::cli
