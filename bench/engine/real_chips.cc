// Timing alone on real chips, as ratios within one run: bazel run //bench/engine:real_chips
// The two sides of a ratio take turns, and the median CPU time of each counts.
#include <algorithm>
#include <ctime>
#include <random>

#include "hccl/collectives/collectives.h"
#include "simulator/engine/engine.h"

namespace hcclsim {
namespace {

constexpr uint64_t kBytes = 64 << 20;
constexpr size_t kTurns = 3;

struct Work {
  Cluster cluster;
  Schedule schedule;

  double Seconds() const {
    const std::clock_t start = std::clock();
    Simulate(schedule, cluster).value();
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  }
};

Work Ring(std::string_view spec) {
  const Cluster cluster = Cluster::FromPreset(spec).value();
  const Collective call = WithDataSize({.op = OpType::kAllReduce}, cluster.ranks(), kBytes).value();
  return {cluster, BuildCollective(call, cluster, {.algorithm = "ring"}).value().schedule};
}

Work UnevenAllToAll(std::string_view spec, const std::string& algorithm) {
  const Cluster cluster = Cluster::FromPreset(spec).value();
  const uint64_t block = kBytes / cluster.ranks();
  Collective call{.op = OpType::kAllToAllVC, .dtype = DataType::kInt8};
  call.counts.resize(size_t{cluster.ranks()} * cluster.ranks());
  std::mt19937 random(cluster.ranks());
  for (uint64_t& count : call.counts) count = block / 2 + random() % block;
  return {cluster, BuildCollective(call, cluster, {.algorithm = algorithm}).value().schedule};
}

std::pair<double, double> MedianSeconds(const Work& first, const Work& second) {
  std::array<double, kTurns> firsts = {};
  std::array<double, kTurns> seconds = {};
  for (size_t turn = 0; turn < kTurns; ++turn) {
    firsts[turn] = first.Seconds();
    seconds[turn] = second.Seconds();
  }
  std::ranges::sort(firsts);
  std::ranges::sort(seconds);
  return {firsts[kTurns / 2], seconds[kTurns / 2]};
}

void CompareRings() {
  fmt::print("| Ring AllReduce | ns a task | On ideal:1024 | Ratio |\n|---|---|---|---|\n");
  const Work ideal = Ring("ideal:1024");
  const auto per_task = [](const Work& work, double seconds) {
    return seconds / static_cast<double>(CountTasks(work.schedule).tasks) * 1e9;
  };
  for (const std::string_view spec : {"910a:128x8", "a2:128x8", "a3:64x16", "950:128x8"}) {
    const Work real = Ring(spec);
    const auto [ours, baseline] = MedianSeconds(real, ideal);
    fmt::print("| {} | {:.1f} | {:.1f} | {:.2f} |\n", spec, per_task(real, ours),
               per_task(ideal, baseline), per_task(real, ours) / per_task(ideal, baseline));
  }
}

void CompareUnevenAllToAlls() {
  fmt::print("\n| Uneven AlltoAll | 64 ranks, s | 256 ranks, s | Ratio |\n|---|---|---|---|\n");
  for (const auto& [small, large] :
       {std::pair("a2:8x8", "a2:32x8"), {"a3:4x16", "a3:16x16"}, {"950:8x8", "950:32x8"}}) {
    for (const char* algorithm : {"auto", "mesh"}) {
      const auto [few, many] =
          MedianSeconds(UnevenAllToAll(small, algorithm), UnevenAllToAll(large, algorithm));
      fmt::print("| {}, {}, {} | {:.4f} | {:.3f} | {:.0f} |\n", algorithm, small, large, few, many,
                 many / few);
    }
  }
}

}  // namespace
}  // namespace hcclsim

int main() {
  hcclsim::CompareRings();
  hcclsim::CompareUnevenAllToAlls();
  return 0;
}
