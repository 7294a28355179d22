#include "simulator/output/real_job_output.h"

#include <algorithm>

#include "hccl/text/json.h"
#include "hccl/text/numbers.h"
#include "simulator/check/finding_text.h"
#include "simulator/check/wording.h"
#include "simulator/report/page.h"

namespace hcclsim::output {
namespace {

using profile::Exposure;
using report::JsonList;

std::string RanksJson(const std::vector<Rank>& ranks) {
  return JsonList(ranks, [](Rank rank) { return std::to_string(rank); });
}

std::vector<Exposure::Comm> UsedComms(const Exposure& exposure) {
  std::vector<Exposure::Comm> used = exposure.comms;
  std::erase_if(used, [](const Exposure::Comm& comm) { return comm.calls == 0; });
  std::ranges::stable_sort(used, std::greater(), &Exposure::Comm::exposed_us);
  return used;
}

}  // namespace

void PrintDiagnosis(const job_logs::Diagnosis& diagnosis, Output& out) {
  out.Print("{}\n", diagnosis.summary);
  if (!diagnosis.waited.empty()) out.Print("Only waited: {}.\n", RanksText(diagnosis.waited));
  out.Print("\n{}", FindingsText(diagnosis.findings));
  for (const std::string& note : diagnosis.notes) out.Print("note: {}\n", note);
  out.Print("{} ({}, {}, {})\n", VerdictText(diagnosis.findings),
            check::Counted(diagnosis.ranks, "rank"),
            check::Counted(diagnosis.communicators, "communicator"),
            check::Counted(diagnosis.calls, "call"));
}

void PrintDiagnosisJson(const job_logs::Diagnosis& diagnosis, Output& out) {
  out.Print(
      R"({{"summary":{},{},"waited":{},"notes":{},"ranks":{},"communicators":{},"calls":{}}})",
      JsonString(diagnosis.summary), FindingsJsonMembers(diagnosis.findings),
      RanksJson(diagnosis.waited), JsonList(diagnosis.notes, JsonString), diagnosis.ranks,
      diagnosis.communicators, diagnosis.calls);
  out.Write("\n");
}

void PrintExposure(const Exposure& exposure, Output& out) {
  const bool all_calls = exposure.asked_for;
  constexpr size_t kRows = 12;
  const std::vector<Exposure::Comm> comms = UsedComms(exposure);
  const size_t shown = all_calls ? comms.size() : std::min(comms.size(), kRows);
  out.Print("\n{:>12}{:>14}{:>8}{:>8}  communicator\n", "time (us)", "exposed (us)", "calls",
            "ranks");
  for (const Exposure::Comm& comm : std::span(comms).first(shown)) {
    out.Print("{:>12.1f}{:>14.1f}{:>8}{:>8}  {}\n", comm.time_us, comm.exposed_us, comm.calls,
              comm.ranks, Quoted(comm.name));
  }
  if (shown < comms.size()) out.Print("and {} more communicators\n", comms.size() - shown);

  std::vector<const Exposure::Call*> calls;
  calls.reserve(exposure.calls.size());
  for (const Exposure::Call& call : exposure.calls) calls.push_back(&call);
  if (!all_calls && calls.size() > kRows) {
    std::ranges::stable_sort(calls, std::greater(), &Exposure::Call::exposed_us);
    calls.resize(kRows);
    std::ranges::sort(calls);
  }
  out.Print("\n{:>12}{:>14}{:>16}  call\n", "time (us)", "exposed (us)", "start (us)");
  for (const Exposure::Call* call : calls) {
    out.Print("{:>12.1f}{:>14.1f}{:>16.1f}  {}{} of {} on {}, {}\n", call->time_us,
              call->exposed_us, call->start_us, call->name.empty() ? "" : Quoted(call->name) + ": ",
              LowerNameOf(call->op), BytesText(call->bytes),
              Quoted(exposure.comms[call->comm].name), call->algorithm);
  }
  if (calls.size() < exposure.calls.size()) {
    out.Print("These are the {} most exposed of {} calls; --calls lists all.\n", calls.size(),
              exposure.calls.size());
  }
}

void PrintExposureMember(const Exposure& exposure, Output& out) {
  const auto comm_json = [](const Exposure::Comm& comm) {
    return fmt::format(R"({{"comm":{},"ranks":{},"calls":{},"time_us":{},"exposed_us":{}}})",
                       JsonString(comm.name), comm.ranks, comm.calls, comm.time_us,
                       comm.exposed_us);
  };
  const auto call_json = [&](const Exposure::Call& call) {
    return fmt::format(
        R"({{"name":{},"comm":{},"op":"{}","algorithm":{},"count":{},"dtype":"{}","bytes":{},"start_us":{},"time_us":{},"exposed_us":{}}})",
        JsonString(call.name), JsonString(exposure.comms[call.comm].name), LowerNameOf(call.op),
        JsonString(call.algorithm), call.count, LowerNameOf(call.dtype), call.bytes, call.start_us,
        call.time_us, call.exposed_us);
  };
  out.Print(R"(,"exposure":{{"compute_us":{},"exposed_us":{},"comms":{},"calls":{}}})",
            exposure.compute_us, exposure.exposed_us, JsonList(UsedComms(exposure), comm_json),
            JsonList(exposure.calls, call_json));
}

void PrintStepTuning(const job::StepTuning& tuning, Output& out) {
  if (tuning.environment.empty()) {
    out.Print("No setting shortens the step. It takes {:.1f} us on {} ranks of {}.\n",
              tuning.default_us, tuning.ranks, NameOf(tuning.chip));
  } else {
    out.Print(
        "These settings shorten the step from {:.1f} to {:.1f} us ({:.2f}x) on {} ranks of {}:\n\n "
        " export {}\n",
        tuning.default_us, tuning.tuned_us, tuning.default_us / tuning.tuned_us, tuning.ranks,
        NameOf(tuning.chip), tuning.environment);
  }
  if (tuning.within_error) {
    out.Write(
        "\nThe gain is smaller than the model's usual error for one call, so it may not be "
        "real.\n");
  }
  out.Print("\n{:>12}  setting, added to those kept above it\n{:>12.1f}  HCCL's defaults\n",
            "step (us)", tuning.default_us);
  for (const auto& [setting, time_us, kept] : tuning.trials) {
    out.Print("{:>12.1f}  {}{}\n", time_us, setting, kept ? "  (kept)" : "");
  }
  if (tuning.best_us) {
    out.Print("{:>12.1f}  the fastest algorithm for each call, which HCCL cannot be told to run\n",
              *tuning.best_us);
  }
  if (!tuning.assumptions.empty()) out.Write("\n");
  for (const std::string& assumption : tuning.assumptions) out.Print("note: {}\n", assumption);
}

void PrintStepTuningJson(const job::StepTuning& tuning, Output& out) {
  const auto trial_json = [](const job::StepTuning::Trial& trial) {
    return fmt::format(R"({{"setting":{},"time_us":{},"kept":{}}})", JsonString(trial.setting),
                       trial.time_us, trial.kept);
  };
  out.Print(
      R"({{"chip":"{}","ranks":{},"default_us":{},"time_us":{},"settings":{},"within_error":{},"trials":{},"assumptions":{})",
      NameOf(tuning.chip), tuning.ranks, tuning.default_us, tuning.tuned_us,
      JsonString(tuning.environment), tuning.within_error, JsonList(tuning.trials, trial_json),
      JsonList(tuning.assumptions, JsonString));
  if (tuning.best_us) out.Print(R"(,"best_us":{})", *tuning.best_us);
  out.Write("}\n");
}

void PrintStepSettings(const job::StepTuning& tuning, Output& out) {
  out.Print(
      "# A whole step on {} ranks of {}, from simulation: {:.1f} us, against {:.1f} us by "
      "default.\n",
      tuning.ranks, NameOf(tuning.chip), tuning.tuned_us, tuning.default_us);
  if (!tuning.environment.empty()) out.Print("export {}\n", tuning.environment);
}

}  // namespace hcclsim::output
