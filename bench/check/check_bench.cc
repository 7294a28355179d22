// The cost of checking a schedule, beside the cost of timing the same one.
//   bazel run //bench/check [-- NAME]    runs the cases whose name holds NAME; "huge" runs only so
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ctime>
#include <functional>

#include "hccl/collectives/collectives.h"
#include "simulator/check/checker.h"
#include "simulator/check/finding_text.h"
#include "simulator/engine/engine.h"

namespace hcclsim {
namespace {

// A ring AllReduce in which a sender never asks whether its receiver is ready. Each step has its
// own notify, and only the data's way round the ring orders a write after the reads of the same
// bytes.
Schedule RingWithoutHandshakes(const Cluster& cluster) {
  constexpr uint64_t kSlice = 1024;
  const Rank ranks = cluster.ranks();
  ScheduleBuilder builder(cluster);
  const Invocation call = builder.WorldCall({.count = ranks * kSlice / 4}).value();
  builder.BeginCall(call, "ring");
  for (Rank rank = 0; rank < ranks; ++rank) {
    const Invocation::Member& me = call.members[rank];
    const Rank next = (rank + 1) % ranks;
    const ChannelHandle ahead = builder.Connect(call.comm, rank, next);
    const ChannelHandle behind = builder.Connect(call.comm, rank, (rank + ranks - 1) % ranks);
    const Address own = builder.CclBuffer(call.comm, rank);
    const Address theirs = builder.CclBuffer(call.comm, next);
    builder.LocalCopy(me.thread, own, me.input.address, me.input.bytes);
    builder.Record(me.thread, behind, 0);
    builder.Wait(me.thread, ahead, 0);
    for (uint32_t step = 0; step < 2 * (ranks - 1); ++step) {
      const uint64_t offset = (rank + 2 * ranks - 1 - step) % ranks * kSlice;
      if (step < ranks - 1) {
        builder.WriteReduce(me.thread, ahead, theirs + offset, own + offset, kSlice, {});
      } else {
        builder.Write(me.thread, ahead, theirs + offset, own + offset, kSlice);
      }
      builder.Record(me.thread, ahead, step + 1);
      builder.Wait(me.thread, behind, step + 1);
    }
    builder.LocalCopy(me.thread, me.output.address, own, me.output.bytes);
    builder.writer().Flush();
  }
  builder.EndCall(call);
  return std::move(builder).Finish();
}

struct Case {
  std::string_view name;
  std::string_view cluster;
  OpType op = OpType::kAllReduce;
  std::string algorithm;  // empty: RingWithoutHandshakes
};

double PeakMegabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

// The least processor time of as many runs as fit in a second.
double Seconds(const std::function<void()>& work) {
  double least = 1e9;
  for (const std::clock_t first = std::clock(); std::clock() - first < CLOCKS_PER_SEC;) {
    const std::clock_t start = std::clock();
    work();
    least = std::min(least, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return least;
}

int Measure(const Case& row) {
  const Cluster cluster = Cluster::FromPreset(row.cluster).value();
  const uint64_t count = row.op == OpType::kAllReduce ? uint64_t{256} * cluster.ranks() : 256;
  const Schedule schedule =
      row.algorithm.empty()
          ? RingWithoutHandshakes(cluster)
          : BuildCollective({.op = row.op, .count = count}, cluster, {.algorithm = row.algorithm})
                .value()
                .schedule;
  const double built = PeakMegabytes();
  std::vector<Finding> findings;
  const double checking = Seconds([&] { findings = Check(schedule, cluster); });
  const double peak = PeakMegabytes();
  const double timing = Seconds([&] { Simulate(schedule, cluster).value(); });
  const uint64_t tasks = CountTasks(schedule).tasks;
  fmt::print("{:<32} {:>10} {:>9.3f} {:>9.3f} {:>6.1f} {:>8.0f} {:>8.0f} {:>8.0f}  {}\n", row.name,
             tasks, checking, timing, checking / timing,
             checking * 1e9 / static_cast<double>(tasks), built, peak, VerdictText(findings));
  return HasError(findings) ? 1 : 0;
}

}  // namespace
}  // namespace hcclsim

int main(int argc, char** argv) {
  using enum hcclsim::OpType;
  const std::string_view wanted = argc > 1 ? argv[1] : "";
  const hcclsim::Case cases[] = {
      {"ring 256", "ideal:256", kAllReduce, "ring"},
      {"ring 1024", "ideal:1024", kAllReduce, "ring"},
      {"ring 1024, no ready handshakes", "ideal:1024", kAllReduce, ""},
      {"mesh alltoall 256", "ideal:256", kAllToAll, "mesh"},
      {"mesh allreduce 256", "ideal:256", kAllReduce, "mesh"},
      {"mesh+nhr a2:512x8", "a2:512x8", kAllReduce, "mesh+nhr"},
      {"huge: pairwise alltoall 2048", "ideal:2048", kAllToAll, "pairwise"},
      {"huge: mesh+nhr a2:16384x8", "a2:16384x8", kAllReduce, "mesh+nhr"},
  };
  fmt::print("{:<32} {:>10} {:>9} {:>9} {:>6} {:>8} {:>8} {:>8}\n", "case", "tasks", "check s",
             "timing s", "ratio", "ns/task", "built MB", "peak MB");
  int failed = 0;
  for (const hcclsim::Case& row : cases) {
    if (row.name.find(wanted) == std::string_view::npos ||
        (wanted.empty() && row.name.starts_with("huge"))) {
      continue;
    }
    std::fflush(stdout);
    // A process for each case, so that its peak of memory is its own.
    if (fork() == 0) return hcclsim::Measure(row);
    int status = 1;
    wait(&status);
    failed |= status;
  }
  return failed == 0 ? 0 : 1;
}
