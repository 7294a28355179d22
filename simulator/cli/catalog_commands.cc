// `cluster` and `algorithms`.
#include "simulator/cli/commands.h"
#include "simulator/cli/console.h"
#include "simulator/options/requests.h"
#include "simulator/output/catalog_output.h"

namespace hcclsim::cli {
namespace {

absl::StatusOr<Exit> PrintCluster(const Arguments& arguments, Console& console) {
  HCCLSIM_ASSIGN_OR_RETURN(const job::ClusterRequest request,
                           options::ReadClusterRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, job::OpenCluster(request, console.context()));
  (arguments.Has("--json") ? output::PrintClusterJson : output::PrintCluster)(cluster,
                                                                              console.out());
  return Exit::kDone;
}

absl::StatusOr<Exit> ListAlgorithms(const Arguments& arguments, Console& console) {
  (arguments.Has("--json") ? output::PrintAlgorithmsJson : output::PrintAlgorithms)(
      *console.context().registry, console.out());
  return Exit::kDone;
}

}  // namespace

Command ClusterCommand() {
  return {"cluster", "Print a cluster as a TOML file to edit",
          "hcclsim cluster a3:2x16 > mine.toml",
          Joined({{{"spec", "SPEC", "A preset, cluster file, rank table or topology file"}},
                  options::ClusterFlags(),
                  {JsonFlag()}}),
          PrintCluster};
}

Command AlgorithmsCommand() {
  return {"algorithms",
          "List the algorithms and their operators",
          "hcclsim algorithms --json",
          {JsonFlag()},
          ListAlgorithms};
}

}  // namespace hcclsim::cli
