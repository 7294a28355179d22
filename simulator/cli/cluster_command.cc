// `cluster`: prints a cluster as a file to edit.
#include "hccl/cluster_files/cluster_files.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/options.h"

namespace hcclsim::cli {
namespace {

absl::StatusOr<Exit> PrintCluster(const Arguments& arguments, Output& out) {
  if (arguments.Has("spec") && arguments.Has("--cluster")) {
    return Invalid("give the cluster once: as SPEC or with --cluster");
  }
  HCCLSIM_ASSIGN_OR_RETURN(
      const Cluster cluster,
      ReadCluster(arguments, arguments.Text("spec", arguments.Text("--cluster", "a2:1x8"))));
  if (!arguments.Has("--json")) {
    out.Write(ClusterFileText(cluster));
    return Exit::kDone;
  }
  std::string devices;
  for (const Server& server : cluster.description().servers) {
    devices += fmt::format("{}{}", devices.empty() ? "" : ",", server.devices.size());
  }
  out.Print(
      "{{\"chip\":\"{}\",\"ranks\":{},\"servers\":{},\"super_pods\":{},\"devices_per_server\":[{}]}"
      "}\n",
      NameOf(cluster.chip()), cluster.ranks(), cluster.servers(),
      cluster.PodOf(cluster.ranks() - 1) + 1, devices);
  return Exit::kDone;
}

}  // namespace

Command ClusterCommand() {
  return {"cluster", "Print a cluster as a TOML file to edit",
          "hcclsim cluster a3:2x16 > mine.toml",
          Joined({{{"spec", "SPEC", "A preset, cluster file, rank table or topology file"}},
                  ClusterFlags(),
                  {JsonFlag()}}),
          PrintCluster};
}

}  // namespace hcclsim::cli
