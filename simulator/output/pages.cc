#include "simulator/output/pages.h"

#include <algorithm>

#include "simulator/options/command_line.h"

namespace hcclsim::output {

absl::StatusOr<report::Page> PageOf(const job::RunResult& result, ProgressMeter* progress) {
  const job::Job& job = result.job;
  return report::RunPage({.name = job.file,
                          .schedule = *job.schedule,
                          .cluster = job.cluster,
                          .timing = job.timing,
                          .algorithm = job.algorithm,
                          .collective = job.collective.get(),
                          .repeat = job.repeat,
                          .built_with = job.reason.empty() ? nullptr : &job.options.build,
                          .findings = result.findings,
                          .checked = result.checked,
                          .complete = result.complete,
                          .exposure = result.exposure.get(),
                          .assumptions = job.assumptions,
                          .progress = progress});
}

absl::StatusOr<report::Page> PageOf(const job::CompareResult& result) {
  return report::ComparisonPage(result.measured, result.predicted_us,
                                result.cluster ? &result.cluster->description() : nullptr);
}

report::Page PageOf(const job::StepTuning& tuning) {
  report::Page page = {
      .title = "Tuning of " + tuning.file,
      .facts = {{"Cluster", fmt::format("{} ranks of {}", tuning.ranks, NameOf(tuning.chip))},
                {"Type", "that of each call"}},
      .notes = tuning.assumptions};
  page.answer = {
      fmt::format("No setting shortens the step. It takes {:.1f} us.", tuning.default_us)};
  if (!tuning.environment.empty()) {
    page.answer = {
        fmt::format("# This shortens the step from {:.1f} to {:.1f} us ({:.2f}x){}:",
                    tuning.default_us, tuning.tuned_us, tuning.default_us / tuning.tuned_us,
                    tuning.within_error ? ", which is within the model's error" : ""),
        "export " + tuning.environment};
  }
  report::Table& table = page.tables.emplace_back(
      report::Table{"Settings, each added to those kept above it",
                    {"Setting", "Step (us)", "Kept"},
                    {{"HCCL's defaults", fmt::format("{:.1f}", tuning.default_us), ""}}});
  for (const auto& [setting, time_us, kept] : tuning.trials) {
    table.rows.push_back({setting, fmt::format("{:.1f}", time_us), kept ? "yes" : "no"});
  }
  if (tuning.best_us) {
    table.rows.push_back({"The fastest algorithm for each call",
                          fmt::format("{:.1f}", *tuning.best_us), "HCCL cannot be told to run it"});
  }
  return page;
}

report::Page WithOrigin(report::Page page, std::string_view command,
                        const options::Arguments& arguments) {
  page.command = options::CommandLine(command, arguments);
  for (auto& condition : options::Conditions(arguments)) {
    const auto is_it = [&](const auto& fact) { return fact.first == condition.first; };
    if (std::ranges::none_of(page.facts, is_it)) page.facts.push_back(std::move(condition));
  }
  return page;
}

}  // namespace hcclsim::output
