#include "simulator/check/finding_text.h"

#include <absl/strings/str_join.h>

#include "hccl/text/file.h"
#include "hccl/text/json.h"
#include "simulator/check/wording.h"

namespace hcclsim {
namespace {

std::string_view SeverityName(Severity severity) {
  return severity == Severity::kError ? "error" : "warning";
}

// A call that became no task has no stream.
std::string PlaceText(const TaskPlace& task, std::string_view file) {
  std::string text = "  ";
  if (task.line != 0) {
    const std::string name(task.file.empty() ? file : task.file);
    text += name.empty() ? fmt::format("line {}: ", task.line)
                         : fmt::format("{}:{}: ", check::Printable(name), task.line);
  }
  if (!task.function.empty()) text += fmt::format("in {}: ", check::Printable(task.function));
  text += fmt::format("rank {}", task.rank);
  if (task.stream != kNoId) text += fmt::format(" stream {} task {}", task.stream, task.index);
  text += fmt::format(": {}\n", task.text);
  for (const SourceFrame& caller : task.callers) {
    text += fmt::format("    called from {}\n", FrameText(caller));
  }
  return text;
}

std::string PlaceJson(const TaskPlace& task) {
  std::string json = fmt::format(R"({{"rank":{})", task.rank);
  if (task.stream != kNoId)
    json += fmt::format(R"(,"stream":{},"index":{})", task.stream, task.index);
  if (!task.file.empty()) json += fmt::format(R"(,"file":{})", JsonString(task.file));
  if (task.line != 0) json += fmt::format(R"(,"line":{})", task.line);
  if (!task.function.empty()) json += fmt::format(R"(,"function":{})", JsonString(task.function));
  for (const SourceFrame& caller : task.callers) {
    json += fmt::format(R"({}{{"file":{},"line":{},"function":{}}})",
                        &caller == task.callers.data() ? R"(,"callers":[)" : ",",
                        JsonString(caller.file), caller.line, JsonString(caller.function));
  }
  return fmt::format(R"({}{},"text":{}}})", json, task.callers.empty() ? "" : "]",
                     JsonString(task.text));
}

}  // namespace

std::string FrameText(const SourceFrame& frame) {
  return check::Printable(fmt::format("{}:{}{}{}", frame.file, frame.line,
                                      frame.function.empty() ? "" : " in ", frame.function));
}

std::string FindingsText(std::span<const Finding> findings, std::string_view file) {
  std::string text;
  for (const Finding& finding : findings) {
    const std::vector<std::string_view> lines = Split(finding.message, "\n");
    text +=
        fmt::format("{}: {}: {}\n", SeverityName(finding.severity), NameOf(finding.kind), lines[0]);
    for (const TaskPlace& task : finding.tasks) text += PlaceText(task, file);
    for (const std::string_view note : std::span(lines).subspan(1)) {
      text += fmt::format("  note: {}\n", note);
    }
  }
  return text;
}

std::string VerdictText(std::span<const Finding> findings) {
  const auto errors =
      static_cast<size_t>(std::ranges::count(findings, Severity::kError, &Finding::severity));
  const size_t warnings = findings.size() - errors;
  std::string text = errors == 0 ? "valid" : "not valid: " + check::Counted(errors, "error");
  if (warnings > 0) text += ", with " + check::Counted(warnings, "warning");
  return text;
}

std::string FindingsJsonMembers(std::span<const Finding> findings) {
  std::string json = fmt::format(R"("valid":{},"findings":[)", !HasError(findings));
  for (const Finding& finding : findings) {
    json += fmt::format(R"({}{{"kind":"{}","severity":"{}","message":{},"count":{},"tasks":[)",
                        &finding == findings.data() ? "" : ",", NameOf(finding.kind),
                        SeverityName(finding.severity), JsonString(finding.message), finding.count);
    for (const TaskPlace& task : finding.tasks) {
      json += (&task == finding.tasks.data() ? "" : ",") + PlaceJson(task);
    }
    json += "]";
    if (finding.kind == FindingKind::kMismatch || !finding.ranks.empty()) {
      json += fmt::format(R"(,"ranks":[{}])", absl::StrJoin(finding.ranks, ","));
    }
    json += "}";
  }
  return json + "]";
}

}  // namespace hcclsim
