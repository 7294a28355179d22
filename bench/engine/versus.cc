// Whole processes, side by side: bazel run //bench/engine:versus [-- simgrid|growth|scale]
// Times are CPU seconds, the median of several runs.
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "hccl/text/file.h"
#include "hccl/text/json.h"

namespace hcclsim {
namespace {

struct Cost {
  double seconds = 1e99;
  double megabytes = 0;
  double time_us = 0;
  double tasks = 0;
  double transfers = 0;
};

Cost RunOnce(const std::string& command) {
  std::vector<std::string> words;
  for (const std::string_view word : Split(command, " ")) words.emplace_back(word);
  std::vector<char*> argv(words.size() + 1);
  for (size_t index = 0; index < words.size(); ++index) argv[index] = words[index].data();
  std::array<int, 2> ends = {};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    execv(argv[0], argv.data());
    _exit(127);
  }
  close(ends[1]);
  const std::string text = ReadText(fmt::format("/dev/fd/{}", ends[0])).value_or("");
  close(ends[0]);
  int status = -1;
  rusage usage{};
  JsonParser parser;
  const absl::StatusOr<Json> json = parser.Parse(text);
  if (wait4(child, &status, 0, &usage) != child || status != 0 || !json.ok()) {
    fmt::print(stderr, "failed: {}\n", command);
    std::exit(1);
  }
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  const auto number = [&](std::string_view key) { return (*json)[key].Real().value_or(0); };
  return {seconds(usage.ru_utime) + seconds(usage.ru_stime),
          static_cast<double>(usage.ru_maxrss) * 1024 / 1e6, number("time_us"), number("tasks"),
          number("transfers")};
}

// The least would favour the shorter program, which more often fits in a quiet moment.
Cost Median(std::vector<Cost> costs) {
  std::ranges::sort(costs, {}, &Cost::seconds);
  return costs[(costs.size() - 1) / 2];
}

// Of the runs that begin within `seconds`.
Cost Measure(const std::string& command, double seconds = 4) {
  std::vector<Cost> costs;
  while (seconds > 0) seconds -= costs.emplace_back(RunOnce(command)).seconds;
  return Median(std::move(costs));
}

std::string SimGridCommand(std::string_view kind, int ranks, std::string_view way) {
  return fmt::format("bench/engine/simgrid_peer {} {} {} --log=root.thres:error", kind, ranks, way);
}

// The ways to drive SimGrid are tried at up to 128 ranks.
std::string_view FastestWay(std::string_view kind, int ranks) {
  std::pair<Cost, std::string_view> best;
  for (const std::string_view way : {"maestro", "maestro --cfg=network/optim:Full", "actors",
                                     "actors --cfg=network/optim:Full"}) {
    const Cost cost = Measure(SimGridCommand(kind, std::min(ranks, 128), way), 0.5);
    if (cost.seconds < best.first.seconds) best = {cost, way};
  }
  return best.second;
}

Cost Ours(std::string_view kind, int ranks) {
  std::string job = kind == "ring" ? "--op allreduce --size 64M --algo ring"
                                   : "--op alltoall --size 64M --algo mesh --zero-copy";
  const std::string counts = fmt::format("{}/hcclsim-counts-{}.csv", P_tmpdir, getpid());
  if (kind == "uneven") {
    const int block = (64 << 20) / ranks;
    WriteFile(counts, [&](Output& out) {
      for (int i = 0; i < ranks; ++i) {
        for (int j = 0; j < ranks; ++j) {
          out.Print("{}{}", block / 2 + block / 256 * ((131 * i + 71 * j + 17 * i * j) % 256),
                    j + 1 < ranks ? "," : "\n");
        }
      }
      return absl::OkStatus();
    }).IgnoreError();
    job = "--op alltoallvc --dtype int8 --algo mesh --zero-copy --counts " + counts;
  }
  const Cost cost =
      Measure(fmt::format("./hcclsim run {} --cluster ideal:{} --no-check --json", job, ranks),
              /*seconds=*/1);
  std::remove(counts.c_str());
  return cost;
}

// Cores of a shared machine differ in speed, so both sides of a ratio must run on the same one.
void StayOnThisCore() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(static_cast<size_t>(sched_getcpu()), &cores);
  if (sched_setaffinity(0, sizeof cores, &cores) != 0) std::perror("cannot stay on one core");
}

void VersusSimGrid() {
  fmt::print(
      "| Work | hcclsim, s | MB | SimGrid, s | Ratio | Simulated us, ours and SimGrid's | SimGrid "
      "driven by |\n|---|---|---|---|---|---|---|\n");
  Cost ours;
  Cost large_ring;
  for (const auto& [kind, ranks] :
       {std::pair("ring", 256), {"ring", 1024}, {"alltoall", 256}, {"uneven", 64}}) {
    const std::string_view way = FastestWay(kind, ranks);
    // They take turns, since a shared machine's speed changes within seconds.
    std::vector<Cost> our_turns;
    std::vector<Cost> their_turns;
    for (int turn = 0; turn < (ranks == 1024 ? 3 : 9); ++turn) {
      our_turns.push_back(Ours(kind, ranks));
      their_turns.push_back(RunOnce(SimGridCommand(kind, ranks, way)));
    }
    ours = Median(our_turns);
    const Cost theirs = Median(their_turns);
    if (ranks == 1024) large_ring = theirs;
    fmt::print("| {}, {} ranks | {:.4f} | {:.0f} | {:.3f} | {:.0f}x | {:.2f}, {:.2f} | {} |\n",
               kind, ranks, ours.seconds, ours.megabytes, theirs.seconds,
               theirs.seconds / ours.seconds, ours.time_us, theirs.time_us, way);
  }
  const Cost large = Ours("uneven", 256);
  fmt::print(
      "| uneven, 256 ranks | {:.4f} | {:.0f} | not run | {:.0f} times the 64-rank cost | {:.2f} | "
      "|\n",
      large.seconds, large.megabytes, large.seconds / ours.seconds, large.time_us);
  const Cost tune =
      Measure("./hcclsim tune --op allreduce --cluster a2:16x8 -b 8K -e 1G -f 2 --json");
  fmt::print("\nTuning 18 sizes on a2:16x8: {:.2f} s, {:.2f} of SimGrid's 1,024-rank ring\n",
             tune.seconds, tune.seconds / large_ring.seconds);
}

void Table(std::initializer_list<std::string_view> jobs) {
  fmt::print("| Job, 64 MiB a rank | Tasks | s | MB | ns a task |\n|---|---|---|---|---|\n");
  for (const std::string_view job : jobs) {
    // Long enough that a small job sees as many of the machine's changes as a large one.
    const Cost cost = Measure(fmt::format("./hcclsim run --size 64M --json --op {}", job), 15);
    fmt::print("| `{}` | {:.0f} | {:.3f} | {:.0f} | {:.0f} |\n", job, cost.tasks, cost.seconds,
               cost.megabytes, cost.seconds / cost.tasks * 1e9);
  }
}

}  // namespace
}  // namespace hcclsim

int main(int argc, char** argv) {
  const std::string_view only = argc > 1 ? argv[1] : "";
  hcclsim::StayOnThisCore();
  if (only.empty() || only == "simgrid") hcclsim::VersusSimGrid();
  if (only.empty() || only == "growth") {
    hcclsim::Table({"allreduce --algo mesh+nhr --cluster a2:256x8 --no-check",
                    "allreduce --algo mesh+nhr --cluster a2:2048x8 --no-check"});
  }
  if (only.empty() || only == "scale") {
    hcclsim::Table({"allreduce --algo mesh+nhr --cluster a2:128x8",
                    "allreduce --algo mesh+nhr --cluster a2:16384x8",
                    "alltoall --algo pairwise --cluster ideal:1024",
                    "alltoall --algo pairwise --cluster ideal:2048"});
  }
  return 0;
}
