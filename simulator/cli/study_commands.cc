// `sweep` and `tune`.
#include <algorithm>

#include "hccl/formats/schedule_file.h"
#include "hccl/text/numbers.h"
#include "simulator/analysis/settings.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/options.h"
#include "simulator/cli/progress.h"
#include "simulator/cli/report_flag.h"
#include "simulator/cli/study_flags.h"
#include "simulator/cli/study_output.h"

namespace hcclsim::cli {
namespace {

std::vector<Flag> PlanFlags(bool is_search) {
  std::vector<Flag> build = BuildFlags();
  build[0] = {"--algo", "A,B",
              is_search ? "Search only these; by default every algorithm and combination of levels"
                        : "Algorithms to run, or all; default auto"};
  return Joined(
      {OperatorFlags(),
       {{"-b,--minbytes", "BYTES", "The first size; default 64M"},
        {"-e,--maxbytes", "BYTES", "The last size; default 64M"},
        {"-f,--stepfactor", "FACTOR", "Multiply the size by this"},
        {"-i,--stepbytes", "BYTES", "Or add this; by default a tenth of the range"},
        {"--size", "BYTES", "One size only"},
        {"--shard", "I/N", "Do only share I of N, from 1; merge the JSON of all with --merge"},
        TimingFlag()},
       build,
       ClusterFlags()});
}

std::vector<Flag> OutputFlags() {
  return {{"shards", "FILE", "With --merge: the JSON output of every shard", true},
          {"--merge", "", "Put shards together, in place of running anything"},
          {"--csv", "", "Print CSV"},
          ReportFlag(),
          JsonFlag()};
}

absl::StatusOr<Shard> ParseShard(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, "/");
  if (parts.size() != 2) return Invalid("{} is not I/N, as in 2/8", Quoted(text));
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t count, ParseUnsigned(parts[1], 1, 100'000));
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t index, ParseUnsigned(parts[0], 1, count));
  return Shard{static_cast<uint32_t>(index), static_cast<uint32_t>(count)};
}

absl::StatusOr<Entrant> ReadEntrant(const std::string& path, const StudyPlan& plan) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  std::vector<std::string> warnings;
  HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule, At(path, ReadScheduleFile(text, warnings)));
  for (const std::string& warning : warnings) Warn(fmt::format("{}: {}", path, warning));
  const Rank ranks = plan.cluster.ranks();
  const Collective* claim = schedule.segments.empty() || schedule.segments[0]->calls.empty()
                                ? nullptr
                                : schedule.segments[0]->calls[0].claim.get();
  if (claim == nullptr || claim->op != plan.collective.op || schedule.resources.ranks != ranks) {
    return Invalid("{} is not one {} on {} ranks, so it cannot be compared", Quoted(path),
                   LowerNameOf(plan.collective.op), ranks);
  }
  const uint64_t bytes = DataSizeOf(*claim, ranks);
  return Entrant{path, std::make_shared<Schedule>(std::move(schedule)), bytes};
}

absl::StatusOr<StudyPlan> ReadPlan(const Arguments& arguments) {
  if (arguments.Has("shards")) {
    return Invalid("{} is not a flag; files go with --merge", Quoted(arguments.Text("shards")));
  }
  HCCLSIM_ASSIGN_OR_RETURN(Cluster cluster,
                           ReadCluster(arguments, arguments.Text("--cluster", "a2:1x8")));
  StudyPlan plan{.cluster = std::move(cluster), .check = !arguments.Has("--no-check")};
  HCCLSIM_ASSIGN_OR_RETURN(plan.collective, ReadOperator(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(plan.options, ReadBuildOptions(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(plan.timing, ReadTiming(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(plan.sizes, ReadSizes(arguments));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--shard", plan.shard, ParseShard));
  plan.algorithms = AlgorithmsToRun(arguments, plan);
  for (const std::string& path : arguments.All("--with")) {
    HCCLSIM_ASSIGN_OR_RETURN(plan.entrants.emplace_back(), ReadEntrant(path, plan));
    const auto place = std::ranges::lower_bound(plan.sizes, plan.entrants.back().bytes);
    if (place == plan.sizes.end() || *place != plan.entrants.back().bytes) {
      plan.sizes.insert(place, plan.entrants.back().bytes);
    }
  }
  return plan;
}

absl::StatusOr<Study> Merge(const Arguments& arguments, bool is_search) {
  HCCLSIM_RETURN_IF_ERROR(
      RefuseFlags(arguments, PlanFlags(is_search), "--merge takes all of that from the shards"));
  std::vector<Study> shards;
  for (const std::string& path : arguments.All("shards")) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
    std::vector<std::string> warnings;
    HCCLSIM_ASSIGN_OR_RETURN(shards.emplace_back(), At(path, ReadStudy(text, warnings)));
    for (const std::string& warning : warnings) Warn(fmt::format("{}: {}", path, warning));
    if (shards.back().is_search != is_search) {
      return Invalid("{} is a shard of {}; merge it with that command", Quoted(path),
                     is_search ? "sweep" : "tune");
    }
  }
  return MergeShards(std::move(shards));
}

absl::StatusOr<Study> MakeStudy(const Arguments& arguments, bool is_search) {
  if (arguments.Has("--merge")) return Merge(arguments, is_search);
  HCCLSIM_ASSIGN_OR_RETURN(const StudyPlan plan, ReadPlan(arguments));
  const ProgressBar bar;
  return (is_search ? Tune : Sweep)(plan, bar.callback());
}

template <bool kIsSearch>
absl::StatusOr<Exit> RunStudyCommand(const Arguments& arguments, Output& out) {
  if (arguments.Has("--json") && arguments.Has("--csv")) {
    return Invalid("give --json or --csv, not both");
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Study study, MakeStudy(arguments, kIsSearch));
  if (arguments.Has("--json")) {
    out.Write(StudyJson(study));
  } else {
    (arguments.Has("--csv") ? PrintStudyCsv : kIsSearch ? PrintSearch : PrintSweep)(study, out);
  }
  if (arguments.Has("--report")) {
    HCCLSIM_RETURN_IF_ERROR(WritePage(report::StudyPage(study), arguments.Text("--report")));
  }
  if (arguments.Has("--settings")) {
    HCCLSIM_RETURN_IF_ERROR(WriteText(arguments.Text("--settings"), SettingsScript(study)));
  }
  if (arguments.Has("--tuner-json")) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::string json, At("--tuner-json", TunerJson(study)));
    HCCLSIM_RETURN_IF_ERROR(WriteText(arguments.Text("--tuner-json"), json));
  }
  return std::ranges::any_of(study.points,
                             [](const Point& point) { return point.verdict == "failed"; })
             ? Exit::kWrong
             : Exit::kDone;
}

}  // namespace

absl::StatusOr<std::vector<uint64_t>> ReadSizes(const Arguments& arguments) {
  SizeRange range;
  if (arguments.Has("--size")) {
    HCCLSIM_RETURN_IF_ERROR(
        RefuseFlags(arguments, {{"--minbytes"}, {"--maxbytes"}}, "--size gives the one size"));
  }
  for (const std::string flag : {"--minbytes", "--size"}) {
    HCCLSIM_RETURN_IF_ERROR(arguments.Read(flag, range.first, ParseBytes));
  }
  for (const std::string flag : {"--maxbytes", "--size"}) {
    HCCLSIM_RETURN_IF_ERROR(arguments.Read(flag, range.last, ParseBytes));
  }
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--stepfactor", range.factor, ParseReal));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--stepbytes", range.step, ParseBytes));
  return At("-b, -e and -f", SizesOf(range));
}

std::vector<std::string> AlgorithmsToRun(const Arguments& arguments, const StudyPlan& plan) {
  std::vector<std::string> algorithms;
  if (SameName(plan.options.algorithm, "all")) {
    algorithms = AllAlgorithmsFor(plan.collective.op, plan.cluster, *plan.options.registry);
  } else if (arguments.Has("--algo")) {
    for (const std::string_view name : Split(plan.options.algorithm, ",")) {
      if (std::ranges::find(algorithms, name) == algorithms.end()) algorithms.emplace_back(name);
    }
  }
  return algorithms;
}

Command SweepCommand() {
  return {"sweep", "Time an operator over a range of sizes, as hccl_test does",
          "hcclsim sweep --op allreduce -b 8K -e 64M -f 2 --algo ring,mesh",
          Joined({PlanFlags(/*is_search=*/false),
                  {{"--no-check", "", "Only time each point"}},
                  OutputFlags()}),
          RunStudyCommand<false>};
}

Command TuneCommand() {
  return {"tune", "Find the fastest algorithm and settings for each size",
          "hcclsim tune --op allreduce -b 64K -e 256M -f 4 --cluster a2:4x8",
          Joined({PlanFlags(/*is_search=*/true),
                  {{"--with", "FILE", "Enter a schedule file of your own, at its size", true},
                   {"--settings", "FILE", "Write HCCL_ALGO and HCCL_BUFFSIZE as a shell file"},
                   {"--tuner-json", "FILE", "Write rules for the 950's tuner plugin"}},
                  OutputFlags()}),
          RunStudyCommand<true>};
}

}  // namespace hcclsim::cli
