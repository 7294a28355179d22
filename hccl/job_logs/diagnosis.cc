#include "hccl/job_logs/diagnosis.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "hccl/job_logs/causes.h"

namespace hcclsim::job_logs {
namespace {

constexpr size_t kMostReportsShown = 3;

std::string ReportText(const History& history, const Report& report) {
  std::string text;
  if (report.kind == Report::Kind::kHeartbeat) {
    const auto log = std::ranges::find(history.logs, report.rank, &RankLog::rank);
    text = fmt::format("HCCL's heartbeat reports {}{}", report.text,
                       log == history.logs.end() ? "" : ", which is " + RankText(*log));
  } else if (report.kind == Report::Kind::kArgumentCheck) {
    text = "HCCL's own check found that " + report.text;
  } else {
    text = report.text;
  }
  return fmt::format("{} ({}:{})", text, Plain(report.file), report.line);
}

std::optional<Cause> CauseInReports(const History& history, Report::Kind kind) {
  const auto report = std::ranges::find(history.reports, kind, &Report::kind);
  if (report == history.reports.end()) return std::nullopt;
  Cause cause = {ReportText(history, *report)};
  cause.finding.message = cause.sentence;
  if (kind == Report::Kind::kArgumentCheck) cause.finding.kind = FindingKind::kMismatch;
  if (report->rank != kEveryRank) cause.finding.ranks = {report->rank};
  return cause;
}

std::optional<Cause> FailedTask(const History& history, std::span<const Wait> stuck) {
  for (const Wait& wait : stuck) {
    for (const Party& party : wait.waiters) {
      const std::string& task = history.MembershipOf(party.member).stuck.value().failed_task;
      if (task.empty()) continue;
      const RankLog& log = history.logs[party.member.log];
      const std::string what = fmt::format("a task of type {} failed in {}", Quoted(task),
                                           CallName(history, wait.group, wait.number));
      return Cause{fmt::format("on {}, {} ({})", RankText(log), what, PlaceText(log, *party.step)),
                   {.message = fmt::format("on rank {}, {}", log.rank, what),
                    .tasks = {PlaceOf(history, party, wait.number)},
                    .ranks = {log.rank}}};
    }
  }
  return std::nullopt;
}

// A send and its receive that both timed out are one transfer.
std::optional<Cause> TransferThatDiffers(const History& history, std::span<const Wait> stuck) {
  const auto states_all = [](const Step& call) {
    return call.Knows(kKnowsPeer) && call.Knows(kKnowsCount) && call.Knows(kKnowsType);
  };
  for (const Wait& wait : stuck) {
    const Party& sender = wait.waiters[0];
    if (sender.step->op != OpType::kSend || wait.awaited.empty() ||
        !history.MembershipOf(sender.member).stuck.value().timed_out) {
      continue;
    }
    const std::optional<StuckCall>& other = history.MembershipOf(wait.awaited[0].member).stuck;
    if (!other || other->call.op != OpType::kRecv || !states_all(*sender.step) ||
        !states_all(other->call) ||
        other->call.peer != history.MembershipOf(sender.member).position ||
        (other->call.count == sender.step->count && other->call.dtype == sender.step->dtype)) {
      continue;
    }
    const RankLog& from = history.logs[sender.member.log];
    const RankLog& to = history.logs[wait.awaited[0].member.log];
    const std::string sentence =
        fmt::format("{} timed out in {} on {}, where {} timed out in {} ({})", RankText(from),
                    StepText(from, *sender.step), Quoted(history.groups[wait.group].name),
                    RankText(to), StepText(to, other->call), PlaceText(from, *sender.step));
    return Cause{sentence,
                 {.kind = FindingKind::kMismatch,
                  .message = "a send and its receive do not match",
                  .tasks = {PlaceOf(history, sender, 0),
                            PlaceOf(history, {wait.awaited[0].member, &other->call}, 0)},
                  .ranks = {from.rank, to.rank}}};
  }
  return std::nullopt;
}

// A dump shows every call that a host has issued as unfinished. If the job timed out, a rank waits
// in its oldest such call and has not reached the later ones. If not, any transfer may be running.
std::vector<Wait> WaitsThatHold(const History& history, std::span<const Wait> stuck,
                                bool timed_out) {
  std::vector<Wait> waits(stuck.begin(), stuck.end());
  if (history.source != Source::kRecorder) return waits;
  if (!timed_out) {
    std::erase_if(waits, [](const Wait& wait) { return !wait.waiters[0].step->IsCollective(); });
    return waits;
  }
  const auto is_behind_another = [&](const Party& party) {
    return std::ranges::any_of(history.logs[party.member.log].memberships,
                               [&](const Membership& own) {
                                 return own.stuck && own.stuck->call.time_us < party.step->time_us;
                               });
  };
  for (Wait& wait : waits) {
    std::ranges::copy_if(wait.waiters, std::back_inserter(wait.awaited), is_behind_another);
    std::erase_if(wait.waiters, is_behind_another);
  }
  std::erase_if(waits, [](const Wait& wait) { return wait.waiters.empty(); });
  return waits;
}

// From the error lines alone, the strongest evidence first.
std::optional<Cause> CauseInErrors(const History& history, std::span<const Wait> stuck) {
  for (const Wait& wait : stuck) {
    std::optional<Cause> cause = MismatchOf(history, wait.group, wait.number, wait.waiters);
    if (!cause) continue;
    if (wait.number > 0) return cause;
    // Where the call lines agree, the ranks only stopped at different calls.
    if (std::ranges::any_of(wait.waiters, [&](const Party& party) {
          return history.MembershipOf(party.member).first == 0;
        })) {
      cause->sentence +=
          "; the error lines number no call, so the ranks may instead have stopped at different "
          "calls";
      return cause;
    }
  }
  if (auto cause = TransferThatDiffers(history, stuck)) return cause;
  if (auto cause = CauseInReports(history, Report::Kind::kArgumentCheck)) return cause;
  if (auto cause = FailedTask(history, stuck)) return cause;
  if (auto cause = CauseInReports(history, Report::Kind::kHeartbeat)) return cause;
  const Wait* first = nullptr;
  for (const Wait& wait : stuck) {
    const bool timed_out = std::ranges::any_of(wait.waiters, [&](const Party& party) {
      return history.MembershipOf(party.member).stuck.value().timed_out;
    });
    if (timed_out && (first == nullptr || wait.awaited.size() < first->awaited.size()))
      first = &wait;
  }
  if (auto cause = CauseOfWaits(history, WaitsThatHold(history, stuck, first != nullptr)))
    return cause;
  if (first != nullptr) return UnexplainedWait(history, *first);
  return CauseInReports(history, Report::Kind::kConsoleTimeout);
}

// Without names, an uneven call or a batch of sends looks like a collective on which ranks differ.
// It is no fault if they all finished it and the job went on.
bool MayBeUneven(const History& history, const Cause& mismatch) {
  if (history.source != Source::kRecorder || mismatch.names_operator) return false;
  bool went_on = false;
  for (const Group::Member member : history.groups[mismatch.group].logged) {
    const Membership& own = history.MembershipOf(member);
    const uint64_t unfinished = own.stuck && own.stuck->number > 0 ? own.stuck->number : own.end();
    if (own.first != 0 && unfinished <= mismatch.number) return false;
    went_on |= unfinished > mismatch.number + 1;
  }
  return went_on;
}

std::vector<Cause> CausesOf(const History& history, Comparison compared,
                            std::span<const Wait> stuck) {
  std::vector<Cause> causes = std::move(compared.mismatches);
  // A job that stopped before the calls that differ has another first cause.
  const bool stopped_before =
      !causes.empty() && history.source == Source::kPlog &&
      std::ranges::any_of(stuck, [&](const Wait& wait) {
        return wait.group == causes[0].group && wait.number > 0 && wait.number < causes[0].number;
      });
  std::optional<Cause> first;
  if (causes.empty()) first = FailedTask(history, stuck);
  if (causes.empty() && !first) first = CauseOfWaits(history, compared.waits);
  if (stopped_before || (causes.empty() && !first)) first = CauseInErrors(history, stuck);
  if (first) causes.insert(causes.begin(), *std::move(first));
  return causes;
}

// HCCL forbids two calls of one communicator at once. No log shows whether streams are ordered.
std::optional<Finding> TwoStreamsWarning(const History& history) {
  for (uint32_t index = 0; index < history.logs.size(); ++index) {
    const RankLog& log = history.logs[index];
    std::vector<const Step*> latest(log.memberships.size());
    for (const Step& step : log.steps) {
      const Step* before = std::exchange(latest[step.membership], &step);
      if (before == nullptr || before->stream == step.stream) continue;
      return Finding{
          .kind = FindingKind::kRace,
          .severity = Severity::kWarning,
          .message = fmt::format(
              "rank {} uses {} on streams {} and {}; its calls must not run at "
              "once, and the logs do not show whether the streams are synchronised",
              log.rank, Quoted(log.memberships[step.membership].name), before->stream, step.stream),
          .tasks = {PlaceOf(history, {{index, step.membership}, before}, 0),
                    PlaceOf(history, {{index, step.membership}, &step}, 0)}};
    }
  }
  return std::nullopt;
}

void NoteUnstatedFields(const History& history, std::vector<std::string>& notes) {
  std::set<std::string_view> lacking;
  for (const RankLog& log : history.logs) {
    for (const Step& step : log.steps) {
      if (!step.Knows(kKnowsOp)) {
        lacking.insert("the operator of some calls");
      } else if (IsPointToPoint(step.op)) {
        if (!step.Knows(kKnowsPeer) && !step.Knows(kKnowsLists)) {
          lacking.insert("the peers of some sends and receives");
        }
      } else if ((HasBlockCounts(step.op) || HasMatrix(step.op)) && !step.Knows(kKnowsLists)) {
        lacking.insert("the counts of uneven calls");
      }
    }
  }
  if (lacking.empty()) return;
  notes.push_back(
      fmt::format("not stated, and so not compared: {}",
                  absl::StrJoin(std::vector<std::string>(lacking.begin(), lacking.end()), "; ")));
}

void NoteReports(const History& history, std::string_view summary,
                 std::vector<std::string>& notes) {
  std::set<std::string_view> told;
  for (const Report& report : history.reports) {
    if (!told.insert(report.text).second || told.size() > kMostReportsShown) continue;
    if (std::string text = ReportText(history, report); text != summary)
      notes.push_back(std::move(text));
  }
  if (told.size() > kMostReportsShown) {
    notes.push_back(fmt::format("there are {} more such errors", told.size() - kMostReportsShown));
  }
}

// For a job with no fault in sight.
void NoteOpenEnds(const History& history, std::span<const Wait> waits, std::span<const Wait> stuck,
                  std::vector<std::string>& notes) {
  // A rank that itself waits is behind only because of another.
  std::set<uint32_t> waiting;
  for (const Wait& wait : waits) {
    for (const Party& party : wait.waiters) waiting.insert(party.member.log);
  }
  const auto has_ended = [](const Party& party) { return party.step == nullptr; };
  const auto is_idle = [&](const Party& party) {
    return has_ended(party) && !waiting.contains(party.member.log);
  };
  const bool any_idle = std::ranges::any_of(
      waits, [&](const Wait& wait) { return std::ranges::any_of(wait.awaited, is_idle); });
  for (const Wait& wait : waits) {
    std::vector<Party> ended = wait.awaited;
    std::erase_if(
        ended, [&](const Party& party) { return !(any_idle ? is_idle(party) : has_ended(party)); });
    if (ended.empty()) continue;
    notes.push_back(fmt::format(
        "the history of {} ends before {}, which {} issued ({}); no timeout is recorded, so it may "
        "only have been cut there, but if the job hung, look there first",
        RankSetText(RanksOf(history, ended)), CallName(history, wait.group, wait.number),
        RankSetText(RanksOf(history, wait.waiters)),
        PlaceText(history.logs[wait.waiters[0].member.log], *wait.waiters[0].step)));
    break;
  }
  if (stuck.empty()) return;
  notes.push_back(fmt::format("{} had not finished {} when the dumps were written",
                              RankSetText(RanksOf(history, stuck[0].waiters)),
                              CallName(history, stuck[0].group, stuck[0].number)));
}

std::string HealthySummary(const History& history, const Diagnosis& diagnosis, bool any_compared) {
  if (diagnosis.calls == 0) return "no call and no error is recorded, so nothing could be compared";
  if (!any_compared) return "no error is recorded, but no call could be compared between ranks";
  const bool all = history.logs.size() == history.ranks;
  return fmt::format(
      "{} {} rank{}{} agree on {} communicator{}, as far as their calls are recorded",
      all ? "all" : "the", history.logs.size(), history.logs.size() == 1 ? "" : "s",
      all ? "" : " that left a record", diagnosis.communicators,
      diagnosis.communicators == 1 ? "" : "s");
}

}  // namespace

Diagnosis Diagnose(const History& history, ProgressMeter* progress) {
  Diagnosis diagnosis = {.notes = history.notes,
                         .ranks = history.ranks,
                         .communicators = history.groups.size(),
                         .calls = history.CountCalls()};
  Comparison compared = CompareCalls(history, progress);
  std::vector<Finding> warnings;
  std::erase_if(compared.mismatches, [&](const Cause& mismatch) {
    if (!MayBeUneven(history, mismatch)) return false;
    Finding& warning = warnings.emplace_back(mismatch.finding);
    warning.severity = Severity::kWarning;
    warning.message +=
        "\nall ranks finished this call, and the dumps do not name it, so it may be an uneven call "
        "or a batch_isend_irecv; the later calls of this communicator are not compared";
    return true;
  });
  if (auto warning = TwoStreamsWarning(history)) warnings.push_back(*std::move(warning));
  const std::vector<Wait> stuck = WaitsOfStuckCalls(history);
  std::vector<Cause> causes = CausesOf(history, compared, stuck);
  diagnosis.summary = causes.empty() ? HealthySummary(history, diagnosis, compared.any_compared)
                                     : causes[0].sentence;
  if (causes.empty() && !warnings.empty() && warnings[0].kind == FindingKind::kMismatch) {
    diagnosis.summary = "no fault is seen, but the ranks differ in a call that they all finished";
  }
  if (history.source == Source::kPlog && !causes.empty() && stuck.empty() &&
      history.reports.empty()) {
    diagnosis.notes.emplace_back(
        "no rank logged a timeout, so only the call lines show this fault; a line that was dropped "
        "under load looks like a skipped call, and ASCEND_LOG_SYNC_SAVE=1 prevents that");
  }
  NoteUnstatedFields(history, diagnosis.notes);
  NoteReports(history, diagnosis.summary, diagnosis.notes);
  diagnosis.summary[0] = absl::ascii_toupper(static_cast<unsigned char>(diagnosis.summary[0]));
  diagnosis.summary += '.';

  std::set<Rank> waited;
  if (causes.empty()) {
    NoteOpenEnds(history, compared.waits, stuck, diagnosis.notes);
  } else {
    for (const Wait& wait : stuck) {
      for (const Rank rank : RanksOf(history, wait.waiters)) waited.insert(rank);
    }
    // A mismatch itself says which of its parties only waited.
    for (const Wait& wait : stuck) {
      if (wait.number == 0 || wait.number != causes[0].number || wait.group != causes[0].group)
        continue;
      for (const Rank rank : RanksOf(history, wait.waiters)) waited.erase(rank);
    }
    waited.insert(causes[0].waited.begin(), causes[0].waited.end());
  }
  for (Cause& cause : causes) {
    std::ranges::sort(cause.finding.ranks);
    for (const Rank rank : cause.finding.ranks) waited.erase(rank);
    diagnosis.findings.push_back(std::move(cause.finding));
  }
  diagnosis.waited.assign(waited.begin(), waited.end());
  diagnosis.findings.insert(diagnosis.findings.end(), warnings.begin(), warnings.end());
  return diagnosis;
}

}  // namespace hcclsim::job_logs
