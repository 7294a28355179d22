#include "simulator/output/pages.h"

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
                          .progress = progress});
}

absl::StatusOr<report::Page> PageOf(const job::CompareResult& result) {
  return report::ComparisonPage(result.measured, result.predicted_us,
                                result.cluster ? &result.cluster->description() : nullptr);
}

report::Page PageOf(const job::StepTuning& tuning) {
  return {.title = "Tuning of " + tuning.file,
          .facts = {{"Default", fmt::format("{:.1f} us", tuning.default_us)},
                    {"Tuned", fmt::format("{:.1f} us", tuning.tuned_us)},
                    {"Settings", tuning.environment}},
          .notes = tuning.assumptions};
}

}  // namespace hcclsim::output
