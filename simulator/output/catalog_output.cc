#include "simulator/output/catalog_output.h"

#include <fmt/format.h>

#include "hccl/cluster/description.h"
#include "hccl/cluster_files/cluster_files.h"
#include "hccl/text/json.h"
#include "simulator/report/page.h"

namespace hcclsim::output {
namespace {

using report::JsonList;

std::vector<std::string> OperatorsOf(const Algorithm& algorithm) {
  std::vector<std::string> names;
  for (const OpType op : AllOperators()) {
    if (algorithm.Supports(op)) names.push_back(LowerNameOf(op));
  }
  return names;
}

}  // namespace

void PrintCluster(const Cluster& cluster, Output& out) { out.Write(ClusterFileText(cluster)); }

void PrintClusterJson(const Cluster& cluster, Output& out) {
  const auto devices = [](const Server& server) { return std::to_string(server.devices.size()); };
  out.Print(R"({{"chip":"{}","ranks":{},"servers":{},"super_pods":{},"devices_per_server":{}}})"
            "\n",
            NameOf(cluster.chip()), cluster.ranks(), cluster.servers(),
            cluster.PodOf(cluster.ranks() - 1) + 1,
            JsonList(cluster.description().servers, devices));
}

void PrintAlgorithms(const AlgorithmRegistry& registry, Output& out) {
  for (const Algorithm& algorithm : registry.all()) {
    const std::vector<std::string> operators = OperatorsOf(algorithm);
    out.Print("{:<14}{}\n{:<14}{}\n", algorithm.name, algorithm.summary, "",
              fmt::join(operators, " "));
  }
}

void PrintAlgorithmsJson(const AlgorithmRegistry& registry, Output& out) {
  out.Print("{}\n", JsonList(registry.all(), [](const Algorithm& algorithm) {
              return fmt::format(
                  R"({{"name":{},"ops":{},"summary":{}}})", JsonString(algorithm.name),
                  JsonList(OperatorsOf(algorithm), JsonString), JsonString(algorithm.summary));
            }));
}

}  // namespace hcclsim::output
