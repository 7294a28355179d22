// Building and timing, apart, in transfers a second. `versus` has the ratios to SimGrid.
#include <benchmark/benchmark.h>

#include "hccl/collectives/collectives.h"
#include "simulator/engine/engine.h"

namespace hcclsim {
namespace {

struct Case {
  const char* cluster;
  OpType op;
  const char* algorithm;
  bool uneven = false;
};

Collective CollectiveOf(const Case& work, Rank ranks) {
  Collective collective =
      WithDataSize({.op = work.op, .zero_copy = HasMatrix(work.op)}, ranks, 64 << 20).value();
  for (size_t index = 0; work.uneven && index < collective.counts.size(); ++index) {
    const size_t i = index / ranks;
    const size_t j = index % ranks;
    collective.counts[index] =
        collective.counts[index] * (128 + (131 * i + 71 * j + 17 * i * j) % 256) / 256;
  }
  return collective;
}

void Measure(benchmark::State& state, const Case& work, bool builds) {
  const Cluster cluster = Cluster::FromPreset(work.cluster).value();
  const Collective collective = CollectiveOf(work, cluster.ranks());
  const auto build = [&] {
    return BuildCollective(collective, cluster, {.algorithm = work.algorithm}).value().schedule;
  };
  const Schedule schedule = build();
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(builds ? static_cast<Picoseconds>(build().segments.size())
                                    : Simulate(schedule, cluster)->time);
  }
  state.SetItemsProcessed(state.iterations() *
                          static_cast<int64_t>(CountTasks(schedule).transfers));
}

}  // namespace
}  // namespace hcclsim

int main(int argc, char** argv) {
  using enum hcclsim::OpType;
  for (const hcclsim::Case& work :
       std::initializer_list<hcclsim::Case>{{"ideal:256", kAllReduce, "ring"},
                                            {"ideal:1024", kAllReduce, "ring"},
                                            {"ideal:1024", kAllGatherV, "ring", true},
                                            {"ideal:256", kAllToAllVC, "mesh"},
                                            {"ideal:64", kAllToAllVC, "mesh", true},
                                            {"a2:256x8", kAllReduce, "mesh+nhr"}}) {
    for (const bool builds : {true, false}) {
      const std::string name =
          fmt::format("{}/{}{}/{}/{}", builds ? "build" : "time", work.uneven ? "uneven_" : "",
                      hcclsim::LowerNameOf(work.op), work.algorithm, work.cluster);
      benchmark::RegisterBenchmark(name.c_str(), hcclsim::Measure, work, builds)
          ->Unit(benchmark::kMillisecond);
    }
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
