#include "simulator/job/step_tuning.h"

#include <absl/strings/str_join.h>

#include <map>

#include "simulator/analysis/error_ranges.h"
#include "simulator/analysis/parallel.h"
#include "simulator/analysis/settings.h"
#include "simulator/check/checker.h"
#include "simulator/job/resolve.h"
#include "simulator/job/workload_feed.h"

namespace hcclsim::job {
namespace {

using namespace internal;

constexpr double kLeastGain = 0.001;

struct Settings {
  std::map<OpType, std::string> algorithms;  // each operator's part of HCCL_ALGO
  std::optional<uint64_t> megabytes;
  std::optional<ExpansionMode> mode;

  std::string HcclAlgo() const {
    return absl::StrJoin(algorithms, "/",
                         [](std::string* out, const auto& part) { *out += part.second; });
  }

  std::string Environment() const {
    std::vector<std::string> variables;
    if (mode) {
      variables.push_back(
          fmt::format("HCCL_OP_EXPANSION_MODE={}", mode == ExpansionMode::kAiv ? "AIV" : "AI_CPU"));
    }
    if (!algorithms.empty()) variables.push_back(fmt::format("HCCL_ALGO='{}'", HcclAlgo()));
    if (megabytes) variables.push_back(fmt::format("HCCL_BUFFSIZE={}", *megabytes));
    return absl::StrJoin(variables, " ");
  }

  // These settings, with those of `change` in their place.
  Settings With(Settings change) const {
    change.algorithms.insert(algorithms.begin(), algorithms.end());
    if (!change.megabytes) change.megabytes = megabytes;
    if (!change.mode) change.mode = mode;
    return change;
  }
};

// Fails if the workload is not valid, or if HCCL would refuse one of its calls.
absl::StatusOr<double> TimeOf(Job job, bool check, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const auto feed, WorkloadFeed::Create(job, context));
  const Resources& resources = feed->build().resources();
  Checker checker(resources, job.cluster,
                  {.deterministic = job.options.deterministic, .progress = feed->part()});
  Engine engine(resources, job.cluster, {job.timing, {}, feed->part()});
  HCCLSIM_RETURN_IF_ERROR(
      feed->Feed("timing", /*keep_segments=*/false, [&](const SegmentPtr& segment) {
        if (check) checker.Feed(segment);
        engine.Feed(segment);
      }));
  const std::vector<Finding> findings = feed->WithCallFindings(checker.Finish());
  HCCLSIM_ASSIGN_OR_RETURN(const Timing timing, engine.Finish());
  if (HasError(findings) || !timing.finished()) {
    return Invalid("{}: the workload is not valid, so it cannot be tuned; `hcclsim check` says why",
                   job.file);
  }
  return ToMicroseconds(timing.time);
}

// Lists of alternatives. At most one of each list is kept.
std::vector<std::vector<Settings>> ChoicesFor(const Job& job, const Workload& workload) {
  std::vector<std::vector<Settings>> choices(1);
  const Chip chip = job.cluster.chip();
  if (!job.options.build.mode && (chip == Chip::kA2 || chip == Chip::kA3 || chip == Chip::k950)) {
    choices[0] = {{.mode = ExpansionMode::kAiCpu}, {.mode = ExpansionMode::kAiv}};
  }
  for (const OpType op : AllOperators()) {
    const bool used = std::ranges::any_of(workload.entries(), [&](const Workload::Entry& entry) {
      const auto* call = std::get_if<RankCall>(&entry.action);
      return call != nullptr && call->op == op;
    });
    if (!used) continue;
    std::vector<Settings>& of_op = choices.emplace_back();
    for (const std::string& setting : SettableAlgorithms(job.cluster, op)) {
      if (setting.find(':') != std::string::npos) of_op.push_back({.algorithms = {{op, setting}}});
    }
  }
  std::vector<Settings>& buffers = choices.emplace_back();
  for (const uint64_t megabytes : {50U, 100U, 200U, 400U, 800U, 1600U}) {
    if (megabytes << 20 != job.options.build.buffsize) buffers.push_back({.megabytes = megabytes});
  }
  return choices;
}

class StepSearch {
 public:
  StepSearch(const Job& job, const Context& context) : job_(job), context_(context) {}

  // Empty if these settings do not work. They do not if they make HCCL refuse a call.
  std::optional<double> Try(const Settings& settings, bool check, bool best = false) const {
    Job job = job_;
    BuildOptions& build = job.options.build;
    if (best || !settings.algorithms.empty()) build.algorithm = best ? "best" : settings.HcclAlgo();
    if (settings.megabytes) build.buffsize = *settings.megabytes << 20;
    if (settings.mode) build.mode = settings.mode;
    ProgressMeter part(context_.progress);
    size_t refusals = 0;
    const absl::StatusOr<double> time_us = TimeOf(
        std::move(job), check, {.progress = &part, .warn = [&](std::string_view) { ++refusals; }});
    return time_us.ok() && refusals <= refusals_ ? std::optional(*time_us) : std::nullopt;
  }

  absl::Status Run(const Workload& workload, StepTuning& tuning) {
    Context counting = context_;
    counting.warn = [&](std::string_view warning) {
      ++refusals_;
      Warn(context_, warning);
    };
    HCCLSIM_ASSIGN_OR_RETURN(tuning.default_us, TimeOf(job_, /*check=*/true, counting));
    tuning.tuned_us = tuning.default_us;
    const std::vector<std::vector<Settings>> choices = ChoicesFor(job_, workload);
    uint64_t trials = 1;
    for (const std::vector<Settings>& list : choices) trials += list.size();
    StartPhase(context_, "tuning", trials);
    for (const std::vector<Settings>& list : choices)
      HCCLSIM_RETURN_IF_ERROR(KeepBestOf(list, tuning));
    tuning.environment = kept_.Environment();
    tuning.best_us = Try(kept_, /*check=*/false, /*best=*/true);
    if (tuning.best_us >= tuning.tuned_us * (1 - kLeastGain)) tuning.best_us.reset();
    return absl::OkStatus();
  }

 private:
  absl::Status KeepBestOf(const std::vector<Settings>& list, StepTuning& tuning) {
    std::vector<std::optional<double>> times(list.size());
    HCCLSIM_RETURN_IF_ERROR(ParallelFor(list.size(), [&](size_t index) {
      times[index] = Try(kept_.With(list[index]), /*check=*/false);
      if (context_.progress != nullptr) context_.progress->Advance(1);
      return absl::OkStatus();
    }));
    std::multimap<double, std::pair<size_t, size_t>> by_time;  // into `list` and the trials
    for (size_t index = 0; index < list.size(); ++index) {
      if (const std::optional<double> time_us = times[index];
          time_us && *time_us != tuning.tuned_us) {
        by_time.insert({*time_us, {index, tuning.trials.size()}});
        tuning.trials.push_back({list[index].Environment(), *time_us});
      }
    }
    for (const auto& [time_us, place] : by_time) {
      if (time_us >= tuning.tuned_us * (1 - kLeastGain)) break;
      if (!Try(kept_.With(list[place.first]), /*check=*/true)) continue;
      kept_ = kept_.With(list[place.first]);
      tuning.tuned_us = time_us;
      tuning.trials[place.second].kept = true;
      break;
    }
    return absl::OkStatus();
  }

  const Job& job_;
  const Context& context_;
  Settings kept_;
  size_t refusals_ = 0;  // of the workload as it stands
};

}  // namespace

absl::StatusOr<StepTuning> TuneStep(JobRequest request, const Context& context) {
  if (request.build.algo) {
    return Invalid("{} does not apply: the search starts from HCCL's own choices",
                   FieldName(context, "algo"));
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Job job, Open(std::move(request), context));
  if (!job.workload) {
    return Invalid(
        "{} is no workload, log or profile; a schedule is entered with {}, and shards go with {}",
        Quoted(job.file), FieldName(context, "with"), FieldName(context, "merge"));
  }
  StepTuning tuning = {.file = job.file,
                       .chip = job.cluster.chip(),
                       .ranks = job.ranks(),
                       .assumptions = job.assumptions};
  HCCLSIM_RETURN_IF_ERROR(StepSearch(job, context).Run(*job.workload, tuning));
  // The model errs only on the calls, but their share of the step is not known here.
  const double clear = 1 + LeastClearGain(tuning.chip, job.timing, kDefaultBuffsize);
  tuning.within_error =
      tuning.tuned_us < tuning.default_us && tuning.default_us < tuning.tuned_us * clear;
  return tuning;
}

}  // namespace hcclsim::job
