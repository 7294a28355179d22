// `algorithms`: lists the built-in algorithms.
#include "hccl/text/json.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/options.h"

namespace hcclsim::cli {
namespace {

absl::StatusOr<Exit> ListAlgorithms(const Arguments& arguments, Output& out) {
  const bool json = arguments.Has("--json");
  std::string_view lead = "[";
  for (const Algorithm& algorithm : AlgorithmRegistry::BuiltIn().all()) {
    std::string ops;
    for (const OpType op : AllOperators()) {
      if (algorithm.Supports(op)) {
        ops += (ops.empty() ? ""
                : json      ? ","
                            : " ") +
               (json ? JsonString(LowerNameOf(op)) : LowerNameOf(op));
      }
    }
    if (json) {
      out.Print(R"({}{{"name":{},"ops":[{}],"summary":{}}})", std::exchange(lead, ","),
                JsonString(algorithm.name), ops, JsonString(algorithm.summary));
    } else {
      out.Print("{:<14}{}\n{:<14}{}\n", algorithm.name, algorithm.summary, "", ops);
    }
  }
  if (json) out.Write("]\n");
  return Exit::kDone;
}

}  // namespace

Command AlgorithmsCommand() {
  return {"algorithms",
          "List the algorithms and their operators",
          "hcclsim algorithms --json",
          {JsonFlag()},
          ListAlgorithms};
}

}  // namespace hcclsim::cli
