#include "simulator/cli/exec_output.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "hccl/text/json.h"
#include "simulator/check/finding_text.h"
#include "simulator/options/requests.h"
#include "simulator/output/explanation.h"

namespace hcclsim::cli {
namespace {

bool LacksLines(std::span<const Finding> findings) {
  bool from_program = false;
  for (const Finding& finding : findings) {
    for (const TaskPlace& task : finding.tasks) {
      if (task.line != 0) return false;
      from_program = from_program || task.return_address != 0;
    }
  }
  return from_program && HasError(findings);
}

void PrintBaseline(const job::Baseline& baseline, double time_us, Output& out) {
  const auto line = [&](std::string_view label, double us, const std::string& remark) {
    out.Print("{:<13}{:.3f} us{}", label, us, remark);
    out.Write(us > 0 ? fmt::format("; the operator takes {:.2f} times that\n", time_us / us)
                     : "\n");
  };
  if (baseline.auto_us)
    line("auto", *baseline.auto_us, fmt::format(" ({})", baseline.auto_algorithm));
  line("bound", baseline.bound_us, "");
}

std::string FaultMembers(const job::ExecResult& result) {
  return FindingsJsonMembers(result.findings) +
         (result.failure.empty() ? ""
                                 : fmt::format(R"(,"failure":{})", JsonString(result.failure)));
}

// The flags that tell a case from the others.
std::string CaseFlags(const job::TestCase& test) {
  const job::OperatorRequest& call = test.collective;
  std::string flags = test.shape.empty() ? "" : fmt::format("--cluster {} ", test.shape);
  flags += test.size.count ? fmt::format("--count {}", *test.size.count) : "--counts -";
  if (call.dtype) flags += " --dtype " + LowerNameOf(*call.dtype);
  if (call.reduce) flags += " --reduce " + LowerNameOf(*call.reduce);
  if (call.root) flags += fmt::format(" --root {}", *call.root);
  if (call.in_place) flags += " --in-place";
  if (test.repeat > 1) flags += fmt::format(" --repeat {}", test.repeat);
  return test.no_data ? flags + " --no-data" : flags;
}

std::string CommandOf(const job::TestCase& test, const Arguments& arguments) {
  std::string command;
  if (test.size.counts) {
    command = "printf '";
    for (const std::vector<uint64_t>& row : *test.size.counts)
      command += absl::StrJoin(row, ",") + "\\n";
    command += "' | ";
  }
  command += "hcclsim exec";
  for (const Flag& flag :
       Joined({{{"--op", "OPERATOR"}, {"--deterministic"}, {"--hang-timeout", "SECONDS"}},
               options::BuildFlags(),
               test.shape.empty() ? options::ClusterFlags() : std::vector<Flag>()})) {
    if (flag.value.empty() && arguments.Has(flag.name)) command += " " + flag.name;
    for (const std::string& value :
         flag.value.empty() ? std::vector<std::string>() : arguments.All(flag.name)) {
      command += fmt::format(" {} {}", flag.name, ShellWord(value));
    }
  }
  return fmt::format("{} {} --entry {} {}", command, CaseFlags(test),
                     ShellWord(arguments.Text("--entry")), ShellWord(arguments.Text("command")));
}

}  // namespace

std::string ShellWord(std::string_view word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+./:,=@%").find(static_cast<char>(letter)) != std::string_view::npos;
  });
  return plain ? std::string(word)
               : "'" + absl::StrReplaceAll(std::string(word), {{"'", "'\\''"}}) + "'";
}

namespace {

// No time of the 950, and so none of its CCU, rests on a measurement.
bool IsUnmeasured(const job::ExecResult& result) {
  return result.job.cluster.chip() == Chip::k950 && result.time_us() && !result.note.empty();
}

}  // namespace

void PrintExec(const job::ExecResult& result, size_t shown, Output& out) {
  out.Write(FindingsText(std::span(result.findings).first(result.findings.size() - shown)));
  if (!result.failure.empty()) out.Print("error: {}\n", result.failure);
  if (LacksLines(result.findings)) out.Write("note: build with -g to see the line of each task\n");
  if (IsUnmeasured(result)) out.Print("note: {}\n", result.note);
  const std::optional<double> time_us = result.time_us();
  out.Print("hcclsim: {} ranks queued {} tasks{}: {}\n", result.ranks, result.counts.tasks,
            time_us ? fmt::format(", which take {:.3f} us", *time_us) : "",
            result.failure.empty() || !result.valid() ? VerdictText(result.findings)
                                                      : "the program failed");
  if (result.baseline && time_us) PrintBaseline(*result.baseline, *time_us, out);
  if (result.explanation) output::PrintExplanation(*result.explanation, result.timing, out);
}

void PrintExecJson(const job::ExecResult& result, Output& out) {
  out.Print(R"({{"ranks":{},"tasks":{},"transfers":{},{})", result.ranks, result.counts.tasks,
            result.counts.transfers, FaultMembers(result));
  if (const std::optional<double> time_us = result.time_us()) {
    out.Print(R"(,"time_us":{:.4f})", *time_us);
  }
  if (IsUnmeasured(result)) out.Print(R"(,"note":{})", JsonString(result.note));
  if (const auto& baseline = result.baseline) {
    if (baseline->auto_us) {
      out.Print(R"(,"auto_us":{:.4f},"auto_algorithm":{})", *baseline->auto_us,
                JsonString(baseline->auto_algorithm));
    }
    out.Print(R"(,"bound_us":{:.4f})", baseline->bound_us);
  }
  if (result.explanation) output::PrintExplanationMember(*result.explanation, result.timing, out);
  out.Write("}\n");
}

void PrintThorough(const job::ThoroughResult& result, const Arguments& arguments, Output& out) {
  constexpr size_t kMostShown = 5;
  if (result.failure) {
    PrintExec(result.failure->run, /*shown=*/0, out);
    out.Print("\nCases that passed before it: {}. The smallest failing case is\n  {}\n",
              result.passed, CommandOf(result.failure->test, arguments));
    return;
  }
  out.Write(FindingsText(result.warnings));
  if (!result.declined.empty()) {
    out.Print("Cases that the operator refuses, with HCCL_E_NOT_SUPPORT or HCCL_E_PARA: {}\n",
              result.declined.size());
    for (size_t index = 0; index < std::min(kMostShown, result.declined.size()); ++index) {
      out.Print("  {}\n", CaseFlags(result.declined[index]));
    }
    if (result.declined.size() > kMostShown) out.Write("  ...; --json lists all\n");
  }
  out.Print("hcclsim: {} cases on {}: {}\n", result.passed, absl::StrJoin(result.clusters, ", "),
            VerdictText(result.warnings));
}

void PrintThoroughJson(const job::ThoroughResult& result, const Arguments& arguments, Output& out) {
  out.Print(
      R"({{"passed":{},"clusters":[{}],"refused":[{}],)", result.passed,
      absl::StrJoin(result.clusters, ",",
                    [](std::string* json, const std::string& name) { *json += JsonString(name); }),
      absl::StrJoin(result.declined, ",", [&](std::string* json, const job::TestCase& test) {
        *json += JsonString(CommandOf(test, arguments));
      }));
  if (result.failure) {
    out.Print(R"("command":{},)", JsonString(CommandOf(result.failure->test, arguments)));
  }
  out.Print("{}}}\n", result.failure ? FaultMembers(result.failure->run)
                                     : FindingsJsonMembers(result.warnings));
}

}  // namespace hcclsim::cli
