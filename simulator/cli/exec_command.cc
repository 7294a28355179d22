// `exec`: runs a CANN program or a custom operator.
#include <csignal>

#include "hccl/text/numbers.h"
#include "simulator/check/finding_text.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/console.h"
#include "simulator/cli/exec_output.h"
#include "simulator/cli/toolkit.h"
#include "simulator/job/thorough.h"
#include "simulator/options/requests.h"
#include "simulator/output/pages.h"
#include "simulator/output/study_output.h"

namespace hcclsim::cli {
namespace {

using options::RefuseFlags;

std::vector<Flag> RangeFlags() {
  return {{"-b,--minbytes", "BYTES",
           "With --entry: sweep from this size, beside the built-in algorithms of --algo"},
          {"-e,--maxbytes", "BYTES", "The last size"},
          {"-f,--stepfactor", "FACTOR", "Multiply the size by this"},
          {"-i,--stepbytes", "BYTES", "Or add this"}};
}

// Ends this process as the signal would have, now that nothing is left behind.
void PassOnSignal(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

absl::StatusOr<job::ClusterRequest> ReadCluster(const Arguments& arguments) {
  HCCLSIM_ASSIGN_OR_RETURN(job::ClusterRequest request, options::ReadClusterRequest(arguments));
  const char* named = std::getenv("HCCLSIM_CLUSTER");
  if (!request.spec && !request.topology && named != nullptr && *named != 0) request.spec = named;
  return request;
}

absl::StatusOr<job::ExecRequest> ReadExecRequest(const Arguments& arguments,
                                                 const Console& console) {
  HCCLSIM_ASSIGN_OR_RETURN(const job::ClusterRequest named, ReadCluster(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, job::OpenCluster(named, console.context()));
  job::ExecRequest request{.cluster = {.loaded = cluster},
                           .deterministic = arguments.Has("--deterministic"),
                           .no_data = arguments.Has("--no-data"),
                           .output_to_error = arguments.Has("--json"),
                           .draw = arguments.Has("--dot"),
                           .on_signal = PassOnSignal};
  arguments.Copy("--save", request.save);
  HCCLSIM_ASSIGN_OR_RETURN(request.toolkit, ToolkitFolder());
  HCCLSIM_ASSIGN_OR_RETURN(request.build, options::ReadBuildRequest(arguments));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--launch", request.launch_us, ParseMicroseconds));
  HCCLSIM_RETURN_IF_ERROR(
      arguments.Read("--hang-timeout", request.hang_seconds,
                     [](std::string_view text) { return ParseUnsigned(text, 1, UINT32_MAX); }));
  HCCLSIM_ASSIGN_OR_RETURN(request.run, options::ReadRunRequest(arguments, cluster.ranks()));
  return request;
}

Exit ExitOf(const job::ExecResult& result) { return result.right() ? Exit::kDone : Exit::kWrong; }

// The flags that look into one run.
std::vector<Flag> InsightFlags() {
  return {{"--explain", "", "Say where the time goes"},
          ReportFlag(),
          {"--dot", "FILE", "Draw the tasks around the first finding, for Graphviz"}};
}

absl::Status WriteFiles(const Arguments& arguments, const job::ExecResult& result,
                        Console& console) {
  HCCLSIM_RETURN_IF_ERROR(WriteIfAsked(arguments, "--dot", result.drawing));
  if (!arguments.Has("--report")) return absl::OkStatus();
  if (result.ranks == 0)
    return Invalid("--report: the program queued nothing, so there is nothing to draw");
  HCCLSIM_ASSIGN_OR_RETURN(const report::Page page,
                           output::PageOf(result, console.context().progress));
  return WritePage(output::WithOrigin(page, "exec", arguments), arguments.Text("--report"));
}

Exit PrintOperatorRun(const Arguments& arguments, const job::ExecResult& result, Output& out) {
  out.Write(result.summary);
  if (arguments.Has("--json")) {
    PrintExecJson(result, out);
  } else {
    PrintExec(result, /*shown=*/0, out);
  }
  return ExitOf(result);
}

absl::StatusOr<Exit> TestOperator(const Arguments& arguments, const job::CustomOperator& custom,
                                  job::ExecRequest request, Console& console) {
  HCCLSIM_RETURN_IF_ERROR(RefuseFlags(
      arguments,
      Joined({options::SizeFlags(),
              RangeFlags(),
              options::ProfileFlags(),
              InsightFlags(),
              {{"--save"}}}),
      "--thorough makes many runs, of sizes of its own; add it to the command of a failing case"));
  HCCLSIM_ASSIGN_OR_RETURN(request.cluster, ReadCluster(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const job::ThoroughResult result,
                           job::TestThoroughly(custom, request, console.context()));
  (arguments.Has("--json") ? PrintThoroughJson : PrintThorough)(result, arguments, console.out());
  return result.failure ? Exit::kWrong : Exit::kDone;
}

absl::StatusOr<Exit> SweepOperator(const Arguments& arguments, const job::CustomOperator& custom,
                                   const job::ExecRequest& request, Console& console) {
  HCCLSIM_RETURN_IF_ERROR(RefuseFlags(arguments,
                                      Joined({options::SizeFlags(),
                                              options::ProfileFlags(),
                                              InsightFlags(),
                                              {{"--save"}, {"--repeat"}}}),
                                      "a sweep makes one run for each size"));
  HCCLSIM_ASSIGN_OR_RETURN(const SizeRange sizes, options::ReadSizeRange(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const auto outcome,
                           job::SweepOperator(custom, sizes, request, console.context()));
  if (const auto* wrong = std::get_if<job::ExecResult>(&outcome)) {
    return PrintOperatorRun(arguments, *wrong, console.out());
  }
  if (arguments.Has("--json")) {
    console.out().Write(StudyJson(std::get<Study>(outcome)));
  } else {
    output::PrintSweep(std::get<Study>(outcome), console.out());
  }
  return Exit::kDone;
}

absl::StatusOr<Exit> ExecOperator(const Arguments& arguments, const job::ExecRequest& request,
                                  Console& console) {
  if (arguments.All("command").size() != 1) {
    return Invalid("--entry takes one LIBRARY, as in --entry MyAllGather ./libmy_op.so");
  }
  job::CustomOperator custom{arguments.Text("command"), arguments.Text("--entry")};
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--repeat", custom.repeat, [](std::string_view text) {
    return ParseUnsigned(text, 1, 10'000);
  }));
  HCCLSIM_ASSIGN_OR_RETURN(custom.collective, options::ReadOperatorRequest(arguments));
  if (arguments.Has("--thorough")) return TestOperator(arguments, custom, request, console);
  if (arguments.Has("--minbytes") || arguments.Has("--maxbytes")) {
    return SweepOperator(arguments, custom, request, console);
  }
  HCCLSIM_ASSIGN_OR_RETURN(const job::SizeRequest size, options::ReadSizeRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(const job::ExecResult result,
                           job::ExecOperator(custom, size, request, console.context()));
  HCCLSIM_RETURN_IF_ERROR(WriteFiles(arguments, result, console));
  return PrintOperatorRun(arguments, result, console.out());
}

// The text for people stays out of the program's standard output.
absl::StatusOr<Exit> ExecProgram(const Arguments& arguments, job::ExecRequest request,
                                 Console& console) {
  std::vector<Flag> of_driver = Joined({options::OperatorFlags(),
                                        options::SizeFlags(),
                                        RangeFlags(),
                                        {{"--repeat"}, {"--thorough"}}});
  std::erase_if(of_driver, [](const Flag& flag) { return flag.name == "--deterministic"; });
  HCCLSIM_RETURN_IF_ERROR(RefuseFlags(
      arguments, of_driver, "it goes with --entry; a program's own flags stand after --"));
  int lifeline = -1;
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--serve", lifeline, [](std::string_view text) {
    return ParseUnsigned(text, 0, INT32_MAX);
  }));
  if (lifeline >= 0) console.EndProgress();
  size_t shown = 0;
  request.on_failure = [&](std::span<const Finding> findings) {
    shown = findings.size();
    console.WriteError(FindingsText(findings));
  };
  HCCLSIM_ASSIGN_OR_RETURN(
      const job::ExecResult result,
      lifeline >= 0 ? job::ServeProgram(lifeline, request, console.context())
                    : job::ExecProgram(arguments.All("command"), request, console.context()));
  HCCLSIM_RETURN_IF_ERROR(WriteFiles(arguments, result, console));
  console.out().Write(result.summary);
  if (arguments.Has("--json")) {
    PrintExecJson(result, console.out());
  } else {
    Output text;
    PrintExec(result, shown, text);
    console.WriteError(text.text());
  }
  return ExitOf(result);
}

absl::StatusOr<Exit> Exec(const Arguments& arguments, Console& console) {
  console.ShareTerminal();
  HCCLSIM_ASSIGN_OR_RETURN(const job::ExecRequest request, ReadExecRequest(arguments, console));
  return arguments.Has("--entry") ? ExecOperator(arguments, request, console)
                                  : ExecProgram(arguments, request, console);
}

}  // namespace

Command ExecCommand() {
  return {"exec", "Run a CANN program or a custom operator on the simulator",
          "hcclsim exec --cluster 950:2x8 -- mpirun -n 16 ./all_reduce_test -b 8K -e 64M -f 2",
          Joined({{{"command", "COMMAND",
                    "After --, the program and its arguments; with --entry, the operator's library",
                    true},
                   {"--save", "FILE", "Keep all that was queued as a schedule file"},
                   {"--no-data", "",
                    "Prove and time without moving bytes, so that large sizes cost little"},
                   {"--launch", "TIME",
                    "What each call costs its host; default the cluster's host_loop_us"},
                   {"--hang-timeout", "SECONDS",
                    "A rank that waits while none makes a call for this long hangs; default 60"},
                   {"--entry", "SYMBOL",
                    "Call this function of a library on every rank as --op, and prove its result"},
                   {"--repeat", "N", "With --entry: calls back to back"},
                   {"--thorough", "",
                    "With --entry: try many sizes, types, roots and clusters, and give the "
                    "smallest case that fails"}},
                  InsightFlags(),
                  options::OperatorFlags(),
                  options::SizeFlags(),
                  RangeFlags(),
                  options::BuildFlags(),
                  options::ClusterFlags(),
                  options::ProfileFlags(),
                  {JsonFlag(),
                   {"--serve", "FD",
                    "For the runtime library, when a program runs with HCCLSIM_CLUSTER"}}}),
          Exec};
}

}  // namespace hcclsim::cli
