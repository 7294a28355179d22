#include "simulator/check/finding_text.h"

#include "hccl/text/json.h"
#include "simulator/check/wording.h"

namespace hcclsim {
namespace {

std::string_view SeverityName(Severity severity) {
  return severity == Severity::kError ? "error" : "warning";
}

}  // namespace

std::string FindingsText(std::span<const Finding> findings, std::string_view file) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("{}: {}: {}\n", SeverityName(finding.severity), NameOf(finding.kind),
                        finding.message);
    for (const TaskPlace& task : finding.tasks) {
      text += "  ";
      if (task.line != 0) {
        const std::string_view name = task.file.empty() ? file : task.file;
        text += name.empty() ? fmt::format("line {}: ", task.line)
                             : fmt::format("{}:{}: ", check::Printable(name), task.line);
      }
      text += fmt::format("rank {} stream {} task {}: {}\n", task.rank, task.stream, task.index,
                          task.text);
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
      json +=
          fmt::format(R"({}{{"rank":{},"stream":{},"index":{})",
                      &task == finding.tasks.data() ? "" : ",", task.rank, task.stream, task.index);
      if (!task.file.empty()) json += fmt::format(R"(,"file":{})", JsonString(task.file));
      if (task.line != 0) json += fmt::format(R"(,"line":{})", task.line);
      json += fmt::format(R"(,"text":{}}})", JsonString(task.text));
    }
    json += "]}";
  }
  return json + "]";
}

}  // namespace hcclsim
