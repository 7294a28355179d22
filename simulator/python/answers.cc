#include "simulator/python/answers.h"

#include "simulator/analysis/settings.h"
#include "simulator/check/call_drawing.h"
#include "simulator/check/finding_text.h"
#include "simulator/job/listings.h"
#include "simulator/job/real_job.h"
#include "simulator/options/codegen_request.h"
#include "simulator/options/requests.h"
#include "simulator/options/step_request.h"
#include "simulator/output/catalog_output.h"
#include "simulator/output/codegen_output.h"
#include "simulator/output/measured_output.h"
#include "simulator/output/pages.h"
#include "simulator/output/real_job_output.h"
#include "simulator/output/run_output.h"
#include "simulator/output/study_output.h"

namespace hcclsim::python {
namespace {

using job::Context;
using vectors::Conversion;

template <typename Result>
std::shared_ptr<const Result> Shared(Result result) {
  return std::make_shared<const Result>(std::move(result));
}

template <typename Result>
View Printed(std::shared_ptr<const Result> result, void (*print)(const Result&, Output&)) {
  return [result = std::move(result), print](Output& out, const Context&) {
    print(*result, out);
    return absl::OkStatus();
  };
}

View Fixed(std::string text) {
  return [text = std::move(text)](Output& out, const Context&) {
    out.Write(text);
    return absl::OkStatus();
  };
}

// `make` gives the page for a context.
template <typename Make>
View Drawn(std::string_view command, const Question& question, Make make) {
  return [command, arguments = question.arguments, make = std::move(make)](Output& out,
                                                                           const Context& context) {
    absl::StatusOr<report::Page> page = make(context);
    if (!page.ok()) return page.status();
    PrintPage(output::WithOrigin(*std::move(page), command, arguments), out);
    return absl::OkStatus();
  };
}

job::File FileOf(Question& question, const std::string& name) {
  const auto held = question.texts.find(name);
  if (held == question.texts.end()) return {name};
  return {name, std::move(held->second)};
}

absl::StatusOr<job::JobRequest> JobRequestOf(Question& question) {
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest request, options::ReadJobRequest(question.arguments));
  if (request.file) request.file = FileOf(question, request.file->name);
  request.size.counts = std::move(question.counts);
  return request;
}

// A run's result keeps no tasks, so that a loop can hold thousands. Runs repeat exactly, and the
// views that need tasks run the job again.
struct KeptRun {
  job::JobRequest request;
  job::RunResult result;

  absl::StatusOr<job::RunResult> Again(job::RunRequest wanted, const Context& context) const {
    wanted.check = false;
    HCCLSIM_ASSIGN_OR_RETURN(job::Job opened, job::Open(request, context));
    HCCLSIM_ASSIGN_OR_RETURN(job::RunResult again, job::Run(std::move(opened), wanted, context));
    if (again.time_us() != result.time_us() || again.counts.tasks != result.counts.tasks) {
      return Invalid("a file of this job has changed since it ran; run it again");
    }
    again.checked = result.checked;
    again.findings = result.findings;
    return again;
  }
};

View Listed(std::shared_ptr<const KeptRun> run, job::RunRequest wanted,
            void (*print)(const job::RunResult&, Output&)) {
  return [run = std::move(run), wanted = std::move(wanted), print](Output& out,
                                                                   const Context& context) {
    const absl::StatusOr<job::RunResult> again = run->Again(wanted, context);
    if (again.ok()) print(*again, out);
    return again.status();
  };
}

absl::StatusOr<Answer> AskRun(Question& question, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest request, JobRequestOf(question));
  HCCLSIM_ASSIGN_OR_RETURN(job::Job opened, job::Open(request, context));
  HCCLSIM_ASSIGN_OR_RETURN(const job::RunRequest wanted,
                           options::ReadRunRequest(question.arguments, opened.ranks()));
  HCCLSIM_ASSIGN_OR_RETURN(job::RunResult ran, job::Run(std::move(opened), wanted, context));
  const auto run = Shared(KeptRun{std::move(request), std::move(ran)});
  const std::shared_ptr<const job::RunResult> result(run, &run->result);
  const auto page = [run](const Context& later) -> absl::StatusOr<report::Page> {
    if (run->result.job.schedule != nullptr) return output::PageOf(run->result, later.progress);
    HCCLSIM_ASSIGN_OR_RETURN(const job::RunResult again,
                             run->Again({.keep_schedule = true}, later));
    return output::PageOf(again, later.progress);
  };
  Answer answer{.time_us = result->time_us()};
  if (result->checked || !result->findings.empty()) answer.valid = result->valid();
  answer.views = {{"json", Printed(result, output::PrintRunJson)},
                  {"text", Printed(result, output::PrintRun)},
                  {"summary", Fixed(result->summary)},
                  {"calls", Listed(run, {.list_calls = true}, output::PrintCallsJson)},
                  {"timeline", Listed(run, {.list_tasks = true}, output::PrintTasksJson)},
                  {"html", Drawn("run", question, page)}};
  return answer;
}

absl::StatusOr<Answer> AskDiagnosis(const job::JobRequest& request, const Question& question,
                                    const Context& context) {
  HCCLSIM_RETURN_IF_ERROR(
      options::RefuseFlags(question.arguments, {{"--data"}}, "logs hold no data"));
  HCCLSIM_ASSIGN_OR_RETURN(job_logs::Diagnosis made, job::Diagnose(request, context));
  const auto diagnosis = Shared(std::move(made));
  return Answer{{{"json", Printed(diagnosis, output::PrintDiagnosisJson)},
                 {"text", Printed(diagnosis, output::PrintDiagnosis)},
                 {"dot", Fixed(DrawCalls(diagnosis->findings))}}};
}

absl::StatusOr<Answer> AskImport(const Question& question, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(job::ImportedWorkload imported,
                           job::Import(question.arguments.Text("folder"), context));
  for (const std::string& assumption : imported.assumptions) context.warn(assumption);
  return Answer{{{"text", Fixed(std::move(imported.text))}}};
}

absl::StatusOr<Answer> AskStepTuning(Question& question, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest request, options::ReadStepRequest(question.arguments));
  request.file = FileOf(question, question.arguments.Text("shards"));
  HCCLSIM_ASSIGN_OR_RETURN(job::StepTuning made, job::TuneStep(std::move(request), context));
  const auto tuning = Shared(std::move(made));
  return Answer{{{"json", Printed(tuning, output::PrintStepTuningJson)},
                 {"text", Printed(tuning, output::PrintStepTuning)},
                 {"settings", Printed(tuning, output::PrintStepSettings)},
                 {"html", Drawn("tune", question,
                                [tuning](const Context&) { return output::PageOf(*tuning); })}}};
}

absl::StatusOr<Answer> AskCheck(Question& question, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest request, JobRequestOf(question));
  if (job::HoldsLogs(request)) return AskDiagnosis(request, question, context);
  HCCLSIM_ASSIGN_OR_RETURN(job::Job opened, job::Open(std::move(request), context));
  const job::CheckRequest wanted{.data = question.arguments.Has("--data"),
                                 .draw = question.arguments.Has("--dot"),
                                 .inputs = std::move(question.inputs)};
  HCCLSIM_ASSIGN_OR_RETURN(job::CheckResult checked,
                           job::Check(std::move(opened), wanted, context));
  Answer answer{.outputs = std::exchange(checked.outputs, {})};
  const auto result = Shared(std::move(checked));
  answer.views = {
      {"json", Printed(result, output::PrintCheckJson)},
      {"text", Printed(result, output::PrintCheck)},
      {"dot", Fixed(result->drawing)},
      {"dtype", Fixed(result->collective ? LowerNameOf(result->collective->dtype) : "")}};
  return answer;
}

absl::StatusOr<Study> MakeStudy(bool is_search, Question& question, const Context& context) {
  if (question.arguments.Has("--merge")) {
    HCCLSIM_ASSIGN_OR_RETURN(std::vector<job::File> shards,
                             options::ReadShards(question.arguments));
    for (job::File& shard : shards) shard = FileOf(question, shard.name);
    return (is_search ? job::MergeTunings : job::MergeSweeps)(shards, context);
  }
  HCCLSIM_ASSIGN_OR_RETURN(const job::SweepRequest request,
                           options::ReadSweepRequest(question.arguments));
  return (is_search ? job::Tune : job::Sweep)(request, context);
}

absl::StatusOr<Answer> AskStudy(bool is_search, Question& question, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(Study made, MakeStudy(is_search, question, context));
  const auto study = Shared(std::move(made));
  const auto tuner_json = [study](Output& out, const Context&) {
    const absl::StatusOr<std::string> json = At("--tuner-json", TunerJson(*study));
    if (json.ok()) out.Write(*json);
    return json.status();
  };
  return Answer{
      {{"json",
        Printed<Study>(study, [](const Study& of, Output& out) { out.Write(StudyJson(of)); })},
       {"text", Printed(study, output::PrintStudy)},
       {"csv", Printed(study, output::PrintStudyCsv)},
       {"html", Drawn(is_search ? "tune" : "sweep", question,
                      [study](const Context&) { return report::StudyPage(*study); })},
       {"settings",
        Printed<Study>(study, [](const Study& of, Output& out) { out.Write(SettingsScript(of)); })},
       {"tuner_json", tuner_json}}};
}

absl::StatusOr<Answer> AskCompare(const Question& question, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const job::CompareRequest request,
                           options::ReadCompareRequest(question.arguments));
  HCCLSIM_ASSIGN_OR_RETURN(job::CompareResult compared, job::Compare(request, context));
  const auto result = Shared(std::move(compared));
  return Answer{{{"json", Printed(result, output::PrintComparisonJson)},
                 {"text", Printed(result, output::PrintComparison)},
                 {"html", Drawn("compare", question,
                                [result](const Context&) { return output::PageOf(*result); })}}};
}

absl::StatusOr<Answer> AskCalibrate(const Question& question, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const job::CalibrateRequest request,
                           options::ReadCalibrateRequest(question.arguments));
  HCCLSIM_ASSIGN_OR_RETURN(job::CalibrateResult fitted, job::Calibrate(request, context));
  const auto result = Shared(std::move(fitted));
  return Answer{{{"json", Printed(result, output::PrintCalibrationJson)},
                 {"text", Printed(result, output::PrintCalibration)},
                 {"toml", Printed(Shared(result->cluster), output::PrintCluster)}}};
}

absl::StatusOr<Answer> AskCluster(const Question& question, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const job::ClusterRequest request,
                           options::ReadClusterRequest(question.arguments));
  HCCLSIM_ASSIGN_OR_RETURN(Cluster opened, job::OpenCluster(request, context));
  const auto cluster = Shared(std::move(opened));
  return Answer{{{"json", Printed(cluster, output::PrintClusterJson)},
                 {"text", Printed(cluster, output::PrintCluster)}}};
}

Answer AskAlgorithms() {
  return {{{"json", [](Output& out, const Context& context) {
              output::PrintAlgorithmsJson(*context.registry, out);
              return absl::OkStatus();
            }}}};
}

absl::StatusOr<Answer> AskListing(job::Listing listing, Question& question,
                                  const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest request, JobRequestOf(question));
  HCCLSIM_ASSIGN_OR_RETURN(job::Job opened, job::Open(std::move(request), context));
  HCCLSIM_ASSIGN_OR_RETURN(const job::BuiltJob built, job::Build(std::move(opened), context));
  if (!built.findings.empty()) return Invalid("{}", Trimmed(FindingsText(built.findings)));
  Output out;
  HCCLSIM_RETURN_IF_ERROR(job::List(built, listing, out, context));
  return Answer{{{"text", Fixed(out.text())}}};
}

absl::StatusOr<Answer> AskCodegen(Question& question, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest source, JobRequestOf(question));
  HCCLSIM_ASSIGN_OR_RETURN(const job::CodegenRequest request,
                           options::ReadCodegenRequest(question.arguments));
  HCCLSIM_ASSIGN_OR_RETURN(job::CodegenResult written,
                           job::Codegen(std::move(source), request, context));
  const auto result = Shared(std::move(written));
  return Answer{{{"json", Printed(result, output::PrintCodegenJson)},
                 {"text", Printed(result, output::PrintCodegen)}}};
}

absl::StatusOr<Answer> Converted(job::File file, Conversion conversion, bool in_memory,
                                 const Context& context) {
  Output out;
  absl::Status status = job::ConvertVectors(std::move(file), conversion, out, context);
  // A vector that is no file has no line to name. Its answer holds the reason.
  if (!status.ok() && (!in_memory || out.text().empty())) return status;
  return Answer{{{"text", Fixed(out.text())}}};
}

absl::StatusOr<Answer> AskEncode(Question& question, const Context& context) {
  if (question.arguments.Has("file")) {
    const std::string name = question.arguments.Text("file");
    HCCLSIM_ASSIGN_OR_RETURN(job::File file, job::Loaded(FileOf(question, name), context));
    if (vectors::LooksLikeVectors(file.text.value())) {
      return Converted(std::move(file), Conversion::kEncode, /*in_memory=*/false, context);
    }
    question.texts[name] = std::move(file.text).value();
  }
  return AskListing(job::Listing::kEncodings, question, context);
}

absl::StatusOr<Answer> AskVectors(Conversion conversion, Question& question,
                                  const Context& context) {
  const bool in_memory = !question.texts.empty();
  return Converted(FileOf(question, question.arguments.Text("file")), conversion, in_memory,
                   context);
}

absl::StatusOr<Answer> AskEntries(const options::Arguments& arguments) {
  HCCLSIM_ASSIGN_OR_RETURN(
      vectors::PastedEntries pasted,
      vectors::DecodePasted(arguments.Text("--chip"), arguments.Text("--format"),
                            arguments.Text("hex")));
  const auto entries = Shared(std::move(pasted));
  const auto lines = [entries](Output& out, const Context&) {
    if (!entries->vectors.ok()) return entries->vectors.status();
    for (const std::string& vector : *entries->vectors) out.Print("{{{}}}\n", vector);
    return absl::OkStatus();
  };
  const auto fields = [entries, lines](Output& out, const Context& context) {
    const encoding::Layouts layouts = LayoutsOf(entries->dialect);
    if (layouts.empty()) return lines(out, context);
    out.Write(encoding::Dump(layouts, entries->bytes));
    return absl::OkStatus();
  };
  return Answer{{{"text", lines}, {"fields", fields}}};
}

}  // namespace

absl::StatusOr<Answer> Ask(const std::string& command, Question question, const Context& context) {
  if (command == "run") return AskRun(question, context);
  if (command == "check") return AskCheck(question, context);
  if (command == "sweep") return AskStudy(/*is_search=*/false, question, context);
  if (command == "tune") return AskStudy(/*is_search=*/true, question, context);
  if (command == "tune step") return AskStepTuning(question, context);
  if (command == "import") return AskImport(question, context);
  if (command == "codegen") return AskCodegen(question, context);
  if (command == "compare") return AskCompare(question, context);
  if (command == "calibrate") return AskCalibrate(question, context);
  if (command == "cluster") return AskCluster(question, context);
  if (command == "algorithms") return AskAlgorithms();
  if (command == "export") return AskListing(job::Listing::kScheduleFile, question, context);
  if (command == "describe") return AskListing(job::Listing::kDescriptors, question, context);
  if (command == "encode") return AskEncode(question, context);
  if (command == "encode vectors") return AskVectors(Conversion::kEncode, question, context);
  if (command == "decode vectors") return AskVectors(Conversion::kDecode, question, context);
  if (command == "describe vectors") return AskVectors(Conversion::kDescribe, question, context);
  if (command == "decode entries") return AskEntries(question.arguments);
  if (command == "layouts") return Answer{{{"text", Fixed(encoding::ReferenceTables())}}};
  return Invalid("{} is not a command", Quoted(command));
}

}  // namespace hcclsim::python
