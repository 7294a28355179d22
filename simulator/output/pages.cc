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

}  // namespace hcclsim::output
