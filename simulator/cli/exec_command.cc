// `exec`: runs a CANN program or a custom operator.
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <filesystem>

#include "hccl/collectives/sizes.h"
#include "hccl/formats/schedule_file.h"
#include "hccl/text/json.h"
#include "hccl/text/numbers.h"
#include "simulator/check/finding_text.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/options.h"
#include "simulator/cli/profile_flags.h"
#include "simulator/cli/study_flags.h"
#include "simulator/cli/study_output.h"
#include "simulator/cli/toolkit.h"
#include "simulator/runtime/run.h"

namespace hcclsim::cli {
namespace {

using runtime::ProgramRun;
using runtime::RunOptions;

std::vector<Flag> SweepFlags() {
  return {{"-b,--minbytes", "BYTES",
           "With --entry: sweep from this size, beside the built-in algorithms of --algo"},
          {"-e,--maxbytes", "BYTES", "The last size"},
          {"-f,--stepfactor", "FACTOR", "Multiply the size by this"},
          {"-i,--stepbytes", "BYTES", "Or add this"}};
}

absl::StatusOr<RunOptions> ReadRunOptions(const Arguments& arguments) {
  const char* named = std::getenv("HCCLSIM_CLUSTER");
  HCCLSIM_ASSIGN_OR_RETURN(
      const Cluster cluster,
      ReadCluster(arguments,
                  arguments.Text("--cluster", named != nullptr && *named != 0 ? named : "a2:1x8")));
  RunOptions options{.cluster = cluster,
                     .fixed_buffsize = arguments.Has("--buffsize"),
                     .deterministic = arguments.Has("--deterministic"),
                     .output_to_error = arguments.Has("--json")};
  HCCLSIM_ASSIGN_OR_RETURN(options.toolkit, ToolkitFolder());
  HCCLSIM_ASSIGN_OR_RETURN(options.build, ReadBuildOptions(arguments));
  double launch_us = cluster.description().host_loop_us;
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--launch", launch_us, ParseMicroseconds));
  options.launch = std::llround(launch_us * kMicrosecond);
  HCCLSIM_RETURN_IF_ERROR(
      arguments.Read("--hang-timeout", options.hang_seconds,
                     [](std::string_view text) { return ParseUnsigned(text, 1, UINT32_MAX); }));
  return options;
}

// Ends this process as the signal would have, now that nothing is left behind.
void PassOnInterruption(const ProgramRun& run) {
  if (run.interruption == 0) return;
  std::signal(run.interruption, SIG_DFL);
  std::raise(run.interruption);
}

bool WentWrong(const ProgramRun& run) { return HasError(run.findings) || !run.failure.empty(); }

// `report` takes the text for people, which for a program stays out of its standard output.
absl::StatusOr<Exit> Conclude(const Arguments& arguments, const Cluster& cluster,
                              const ProgramRun& run, Output& out, Output& report) {
  PassOnInterruption(run);
  if (!arguments.Has("--json")) {
    report.Write(FindingsText(std::span(run.findings).first(run.findings.size() - run.reported)));
  }
  if (arguments.Has("--save")) {
    HCCLSIM_RETURN_IF_ERROR(WriteFile(arguments.Text("--save"), [&](Output& file) {
      WriteScheduleFile(run.schedule, file);
      return absl::OkStatus();
    }));
  }
  HCCLSIM_ASSIGN_OR_RETURN(
      const std::unique_ptr<profile::Profile> profile,
      StartProfile(arguments, run.schedule.resources, cluster, {.notes = &run.notes}));
  EngineOptions options;
  if (profile != nullptr) options.observers.push_back(&profile->observer());
  HCCLSIM_ASSIGN_OR_RETURN(const Timing timing, Simulate(run.schedule, cluster, options));
  const bool timed =
      timing.finished() && std::ranges::none_of(run.findings, [](const Finding& finding) {
        return finding.kind == FindingKind::kDeadlock || finding.kind == FindingKind::kMismatch;
      });
  if (profile != nullptr && timed && run.ranks > 0) {
    HCCLSIM_RETURN_IF_ERROR(FinishProfile(arguments, *profile, out));
  }
  if (profile != nullptr && (!timed || run.ranks == 0)) {
    Warn("no profile is written, since the run did not finish any work");
  }
  const TaskCounts counts = CountTasks(run.schedule);
  if (arguments.Has("--json")) {
    out.Print(R"({{"ranks":{},"tasks":{},"transfers":{},{})", run.ranks, counts.tasks,
              counts.transfers, FindingsJsonMembers(run.findings));
    if (timed) out.Print(R"(,"time_us":{:.4f})", ToMicroseconds(timing.time));
    if (!run.failure.empty()) out.Print(R"(,"failure":{})", JsonString(run.failure));
    out.Write("}\n");
  } else {
    if (!run.failure.empty()) report.Print("error: {}\n", run.failure);
    report.Print("hcclsim: {} ranks queued {} tasks{}: {}\n", run.ranks, counts.tasks,
                 timed ? fmt::format(", which take {:.3f} us", ToMicroseconds(timing.time)) : "",
                 run.failure.empty() || HasError(run.findings) ? VerdictText(run.findings)
                                                               : "the program failed");
  }
  return WentWrong(run) ? Exit::kWrong : Exit::kDone;
}

absl::StatusOr<Exit> SweepOperator(const Arguments& arguments,
                                   const runtime::CustomOperator& custom, const RunOptions& options,
                                   Output& out) {
  HCCLSIM_RETURN_IF_ERROR(
      RefuseFlags(arguments, Joined({SizeFlags(), ProfileFlags(), {{"--save"}, {"--repeat"}}}),
                  "a sweep makes one run for each size"));
  StudyPlan plan{.cluster = options.cluster, .options = options.build};
  HCCLSIM_ASSIGN_OR_RETURN(plan.collective, ReadOperator(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(plan.sizes, ReadSizes(arguments));
  plan.algorithms = AlgorithmsToRun(arguments, plan);
  RunOptions own = options;
  own.build.algorithm = "auto";
  for (const uint64_t bytes : plan.sizes) {
    HCCLSIM_ASSIGN_OR_RETURN(const Collective collective,
                             CompactWithDataSize(plan.collective, plan.cluster.ranks(), bytes));
    HCCLSIM_ASSIGN_OR_RETURN(ProgramRun run, RunOperator(custom, collective, own));
    PassOnInterruption(run);
    if (WentWrong(run)) {
      Warn(fmt::format("the sweep stops at {}, where the operator goes wrong", BytesText(bytes)));
      return Conclude(arguments, plan.cluster, run, out, out);
    }
    plan.entrants.push_back(
        {custom.entry, std::make_shared<Schedule>(std::move(run.schedule)), bytes});
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Study study, Sweep(plan));
  if (arguments.Has("--json")) out.Write(StudyJson(study));
  if (!arguments.Has("--json")) PrintSweep(study, out);
  return Exit::kDone;
}

absl::StatusOr<Exit> ExecOperator(const Arguments& arguments, const RunOptions& options,
                                  Output& out) {
  if (arguments.All("command").size() != 1) {
    return Invalid("--entry takes one LIBRARY, as in --entry MyAllGather ./libmy_op.so");
  }
  HCCLSIM_RETURN_IF_ERROR(RefuseFlags(arguments, {{"--zero-copy"}, {"--launch"}},
                                      "the driver times one call on the device, with staging"));
  runtime::CustomOperator custom{arguments.Text("command"), arguments.Text("--entry")};
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--repeat", custom.repeat, [](std::string_view text) {
    return ParseUnsigned(text, 1, 10'000);
  }));
  if (arguments.Has("--minbytes") || arguments.Has("--maxbytes")) {
    return SweepOperator(arguments, custom, options, out);
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Collective collective,
                           ReadCollective(arguments, options.cluster.ranks()));
  HCCLSIM_ASSIGN_OR_RETURN(const ProgramRun run, RunOperator(custom, collective, options));
  return Conclude(arguments, options.cluster, run, out, out);
}

absl::StatusOr<Exit> Exec(const Arguments& arguments, Output& out) {
  HCCLSIM_ASSIGN_OR_RETURN(RunOptions options, ReadRunOptions(arguments));
  // What can fail about the outputs does so before a long run.
  HCCLSIM_RETURN_IF_ERROR(
      StartProfile(arguments, Resources{.ranks = options.cluster.ranks()}, options.cluster)
          .status());
  const std::filesystem::path saved_in =
      std::filesystem::path(arguments.Text("--save")).parent_path();
  if (!saved_in.empty() && access(saved_in.c_str(), W_OK) != 0) {
    return Invalid("--save: cannot write in {}", Quoted(saved_in.string()));
  }
  if (arguments.Has("--entry")) return ExecOperator(arguments, options, out);
  std::vector<Flag> of_driver =
      Joined({OperatorFlags(),
              SizeFlags(),
              {{"--minbytes"}, {"--maxbytes"}, {"--stepfactor"}, {"--stepbytes"}, {"--repeat"}}});
  std::erase_if(of_driver, [](const Flag& flag) { return flag.name == "--deterministic"; });
  HCCLSIM_RETURN_IF_ERROR(RefuseFlags(
      arguments, of_driver, "it goes with --entry; a program's own flags stand after --"));
  int lifeline = -1;
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--serve", lifeline, [](std::string_view text) {
    return ParseUnsigned(text, 0, INT32_MAX);
  }));
  if (lifeline < 0 && !arguments.Has("command")) {
    return Invalid("give a command, as in hcclsim exec -- ./my_program");
  }
  Output report(stderr, "standard error");
  options.on_failure = [&](std::span<const Finding> findings) {
    report.Write(FindingsText(findings));
    report.Flush().IgnoreError();
  };
  HCCLSIM_ASSIGN_OR_RETURN(const ProgramRun run,
                           lifeline >= 0 ? ServeProgram(lifeline, options)
                                         : RunProgram(arguments.All("command"), options));
  const absl::StatusOr<Exit> exit = Conclude(arguments, options.cluster, run, out, report);
  report.Flush().IgnoreError();
  return exit;
}

}  // namespace

Command ExecCommand() {
  return {"exec", "Run a CANN program or a custom operator on the simulator",
          "hcclsim exec --cluster 950:2x8 -- mpirun -n 16 ./all_reduce_test -b 8K -e 64M -f 2",
          Joined({{{"command", "COMMAND",
                    "After --, the program and its arguments; with --entry, the operator's library",
                    true},
                   {"--save", "FILE", "Keep all that was queued as a schedule file"},
                   {"--launch", "TIME",
                    "What each call costs its host; default the cluster's host_loop_us"},
                   {"--hang-timeout", "SECONDS",
                    "A rank that waits while none makes a call for this long hangs; default 60"},
                   {"--entry", "SYMBOL",
                    "Call this function of a library on every rank as --op, and prove its result"},
                   {"--repeat", "N", "With --entry: calls back to back"}},
                  OperatorFlags(),
                  SizeFlags(),
                  SweepFlags(),
                  BuildFlags(),
                  ClusterFlags(),
                  ProfileFlags(),
                  {JsonFlag(),
                   {"--serve", "FD",
                    "For the runtime library, when a program runs with HCCLSIM_CLUSTER"}}}),
          Exec};
}

}  // namespace hcclsim::cli
