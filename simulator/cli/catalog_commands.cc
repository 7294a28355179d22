// `cluster` and `algorithms`.
#include "hccl/cluster_files/cluster_files.h"
#include "hccl/text/json.h"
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

Command ClusterCommand() {
  return {"cluster", "Print a cluster as a TOML file to edit",
          "hcclsim cluster a3:2x16 > mine.toml",
          Joined({{{"spec", "SPEC", "A preset, cluster file, rank table or topology file"}},
                  ClusterFlags(),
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
