// `codegen`.
#include "simulator/cli/commands.h"
#include "simulator/cli/console.h"
#include "simulator/options/requests.h"
#include "simulator/output/codegen_output.h"

namespace hcclsim::cli {
namespace {

absl::StatusOr<Exit> Codegen(const Arguments& arguments, Console& console) {
  if (!arguments.Has("--output")) return Invalid("give the folder to write, as in -o my_operator");
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest job, options::ReadJobRequest(arguments));
  job::CodegenRequest request = {.folder = arguments.Text("--output"),
                                 .force = arguments.Has("--force")};
  arguments.Copy("--entry", request.entry);
  HCCLSIM_ASSIGN_OR_RETURN(const job::CodegenResult result,
                           job::Codegen(std::move(job), request, console.context()));
  (arguments.Has("--json") ? output::PrintCodegenJson : output::PrintCodegen)(request, result,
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
