// A new algorithm as steps over a group. One primitive gives ReduceScatter, AllGather and
// AllReduce, at any level, with staging and handshakes.
// Run it with: bazel run //examples:registered_algorithm
#include "hccl/collectives/collectives.h"
#include "simulator/check/checker.h"
#include "simulator/check/finding_text.h"
#include "simulator/engine/engine.h"

using namespace hcclsim;

// In step k each member gives member r + k that member's slice.
void OnePeerAtATime(const Group& group) {
  const int r = group.me();
  for (int k = 1; k < group.size(); ++k) {
    group.Send(r + k, group.Slice(r + k), Combine::kReduce);
    group.Receive(r - k, group.Slice(r), Combine::kReduce);
    group.EndStep();
  }
}

int main() {
  AlgorithmRegistry registry = AlgorithmRegistry::BuiltIn();
  if (!registry.Add({.name = "one_peer", .reduce_scatter = OnePeerAtATime}).ok()) return 1;
  const Cluster cluster = Cluster::FromPreset("a2:5x8").value();
  for (const char* algorithm : {"mesh+one_peer", "mesh+ring", "mesh+rhd"}) {
    const Schedule schedule =
        BuildCollective({.dtype = DataType::kInt32, .count = 1 << 24}, cluster,
                        {.algorithm = algorithm, .registry = &registry})
            .value()
            .schedule;
    fmt::print("{:<14} {:.1f} us, {}\n", algorithm,
               ToMicroseconds(Simulate(schedule, cluster).value().time),
               VerdictText(Check(schedule, cluster)));
  }
  return 0;
}
