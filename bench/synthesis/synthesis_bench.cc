// How near synthesized schedules of 1 GiB come to the bound, and what it costs to make them.
//
//   bazel run //bench/synthesis [-- CLUSTER...]
#include <ctime>
#include <filesystem>
#include <set>

#include "hccl/cluster/description.h"
#include "hccl/cluster_files/cluster_files.h"
#include "hccl/collectives/collectives.h"
#include "simulator/analysis/bound.h"
#include "simulator/check/checker.h"
#include "simulator/engine/engine.h"

namespace hcclsim {
namespace {

using enum OpType;

constexpr std::array kOperators = {kAllGather, kReduceScatter, kAllReduce, kBroadcast, kAllToAll};

double Seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

Collective Call(OpType op, const Cluster& cluster) {
  return WithDataSize({.op = op, .zero_copy = true}, cluster.ranks(), 1 << 30).value();
}

// AllReduce is held against the sum of its two halves.
double BoundOf(OpType op, const Cluster& cluster) {
  if (op == kAllReduce) return 2 * BoundOf(kAllGather, cluster);
  return LowerBound(Call(op, cluster), cluster, cluster.ranks()).bandwidth_us;
}

// The cost counts planning and lowering together, against checking and timing.
void PrintRow(std::string_view name, const Cluster& cluster) {
  fmt::print("| {} |", name);
  for (const OpType op : kOperators) {
    const double start = Seconds();
    const Built built = BuildCollective(Call(op, cluster), cluster, {.algorithm = "synth"}).value();
    const double made = Seconds();
    const bool valid = !HasError(Check(built.schedule, cluster));
    const double time_us = ToMicroseconds(Simulate(built.schedule, cluster).value().time);
    const double used = Seconds();
    fmt::print(" {:.3f}x{} ({:.2f} s, {:.2f} s) |", time_us / BoundOf(op, cluster),
               valid ? "" : " NOT VALID", made - start, used - made);
    std::fflush(stdout);
  }
  fmt::print("\n");
}

Cluster Torus(Rank side) {
  ClusterDescription description = ChipDefaults(Chip::kIdeal);
  description.servers.assign(size_t{side} * side, ServerOfSize(1));
  for (Rank rank = 0; rank < side * side; ++rank) {
    for (const Rank next :
         {rank / side * side + (rank + 1) % side, (rank + side) % (side * side)}) {
      description.graph.push_back({std::to_string(rank), std::to_string(next)});
    }
  }
  return Cluster::Create(std::move(description)).value();
}

Cluster Named(const std::string& name) {
  if (name == "torus16x16") return Torus(16);
  if (name != "a2:1x8-slow") return LoadCluster(name).value();
  ClusterDescription description = Cluster::FromPreset("a2:1x8").value().description();
  description.link_faults = {{0, 1, 0.25}};
  return Cluster::Create(std::move(description)).value();
}

std::vector<std::string> UsualClusters() {
  std::set<std::string> graphs;
  for (const auto& file : std::filesystem::directory_iterator("tests/data/graphs")) {
    if (file.path().extension() == ".toml") graphs.insert(file.path());
  }
  std::vector<std::string> names(graphs.begin(), graphs.end());
  names.insert(names.end(), {"a2:1x8-slow", "a2:8+4", "950:2x8", "torus16x16", "a2:32x8"});
  return names;
}

}  // namespace
}  // namespace hcclsim

int main(int count, char** arguments) {
  using namespace hcclsim;
  fmt::print("Time over the bound (CPU time to make the schedule, and to check and time it)\n\n|");
  for (const OpType op : kOperators) fmt::print(" | {}", LowerNameOf(op));
  fmt::print(" |\n|---|---|---|---|---|---|\n");
  for (const std::string& name :
       count > 1 ? std::vector<std::string>(arguments + 1, arguments + count) : UsualClusters()) {
    PrintRow(std::filesystem::path(name).stem().string(), Named(name));
  }
}
