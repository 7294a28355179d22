// What a task costs in a long workload against a single call, and how fast a trace reaches the disk
// against a plain write of as many bytes. Times are CPU time, user and system together.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "hccl/workload/build.h"
#include "simulator/check/checker.h"
#include "simulator/profile/profile.h"

namespace hcclsim {
namespace {

double Now() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

long PeakMegabytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

std::unique_ptr<WorkloadBuild> AllReduces(const Cluster& cluster, uint64_t calls) {
  Workload workload = Workload::Create(cluster.ranks()).value();
  for (uint64_t call = 0; call < calls; ++call) {
    workload.Add(RankCall{.count = (1 << 20) + 64 * (call % 7)}).IgnoreError();
  }
  return WorkloadBuild::Create(std::move(workload), cluster).value();
}

struct Cost {
  double seconds = 0;
  uint64_t tasks = 0;

  double nanoseconds_each() const { return seconds * 1e9 / static_cast<double>(tasks); }
};

// Builds and times, and checks if asked. `between` runs after each segment.
void AddCost(const Cluster& cluster, uint64_t calls, bool check, Cost& cost,
             const std::function<void()>& between) {
  const double start = Now();
  const std::unique_ptr<WorkloadBuild> build = AllReduces(cluster, calls);
  Engine engine(build->resources(), cluster);
  Checker checker(build->resources(), cluster);
  TaskCounts counts;
  const auto findings = build->MakeSegments([&](const SegmentPtr& segment) {
    counts.Add(build->resources(), *segment);
    if (check) checker.Feed(segment);
    engine.Feed(segment);
    between();
  });
  if (!findings.value().empty() || HasError(checker.Finish()) ||
      !engine.Finish().value().finished()) {
    std::abort();
  }
  cost.seconds += Now() - start;
  cost.tasks += counts.tasks;
}

// The single calls are spread through the long run, so that both meet the same load.
void MeasureCalls(const Cluster& cluster, bool check) {
  for (const uint64_t calls : {1'000U, 10'000U}) {
    Cost one;
    Cost many;
    uint64_t segments = 0;
    AddCost(cluster, calls, check, many, [&] {
      if (segments++ % 16 == 0) AddCost(cluster, 1, check, one, [] {});
    });
    many.seconds -= one.seconds;
    fmt::print("{} {:>5} calls: {:4.0f} ns a task, {:.2f} of one call's; peak {} MB\n",
               check ? "  checked" : "unchecked", calls, many.nanoseconds_each(),
               many.nanoseconds_each() / one.nanoseconds_each(), PeakMegabytes());
  }
}

void MeasureTraces(const Cluster& cluster) {
  const std::unique_ptr<WorkloadBuild> build = AllReduces(cluster, 100);
  profile::Profile profile(build->resources(), cluster);
  Engine engine(build->resources(), cluster, {.observers = {&profile.observer()}});
  build->MakeSegments([&](SegmentPtr segment) { engine.Feed(std::move(segment)); }).value();
  engine.Finish().value();

  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / fmt::format("hcclsim-bench-{}", getpid());
  uint64_t bytes = 0;
  const auto measure = [&](std::string_view name, const std::function<absl::Status()>& write) {
    std::filesystem::create_directory(folder);
    const double start = Now();
    const absl::Status status = write();
    const double seconds = Now() - start;
    bytes = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      bytes += entry.is_regular_file() ? entry.file_size() / entry.hard_link_count() : 0;
    }
    std::filesystem::remove_all(folder);
    fmt::print("{:<16} {} MB at {:.0f} MB/s {}\n", name, bytes / 1'000'000,
               static_cast<double>(bytes) / 1e6 / seconds, MessageOf(status));
  };
  measure("profile folders", [&] { return profile.WriteFolders(folder); });
  measure("Perfetto trace", [&] {
    return WriteFile(folder / "trace.json", [&](Output& out) { return profile.WriteTrace(out); });
  });
  measure("plain write", [&] {
    return WriteFile(folder / "plain", [&](Output& out) {
      const std::string block(1 << 16, 'x');
      for (uint64_t written = 0; written < bytes; written += block.size()) out.Write(block);
      return absl::OkStatus();
    });
  });
}

}  // namespace
}  // namespace hcclsim

int main() {
  const hcclsim::Cluster cluster = hcclsim::Cluster::FromPreset("a2:8x8").value();
  hcclsim::MeasureCalls(cluster, /*check=*/false);
  hcclsim::MeasureCalls(cluster, /*check=*/true);
  hcclsim::MeasureTraces(cluster);
}
