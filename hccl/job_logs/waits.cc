// Follows waits from rank to rank, to one that waits for nothing or back to the start.
#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "hccl/job_logs/causes.h"

namespace hcclsim::job_logs {
namespace {

constexpr size_t kMostWaitsShown = 8;

// Whether the job is seen to have stopped in this wait, and not only its logs.
bool IsSeenStuck(const History& history, const Wait& wait) {
  return std::ranges::any_of(wait.waiters, [&](const Party& party) {
    const std::optional<StuckCall>& stuck = history.MembershipOf(party.member).stuck;
    if (!stuck || stuck->call.IsCollective() != party.step->IsCollective()) return false;
    // A dump's states lag behind the device.
    return wait.number == 0 || stuck->number == 0 || stuck->number == wait.number ||
           (history.source == Source::kRecorder && stuck->number < wait.number);
  });
}

std::string WaitText(const History& history, const Wait& wait) {
  const Party& waiter = wait.waiters[0];
  return fmt::format("{} ({})", CallName(history, wait.group, wait.number),
                     StepText(history.logs[waiter.member.log], *waiter.step));
}

std::string PlaceOfWait(const History& history, const Wait& wait) {
  return PlaceText(history.logs[wait.waiters[0].member.log], *wait.waiters[0].step);
}

std::vector<Rank> AllWaiters(const History& history, std::span<const Wait> waits) {
  std::vector<Rank> ranks;
  for (const Wait& wait : waits) {
    std::ranges::copy(RanksOf(history, wait.waiters), std::back_inserter(ranks));
  }
  return ranks;
}

// `absent` wait for nothing themselves.
Cause AbsenceCause(const History& history, const Wait& wait, const std::vector<Party>& absent) {
  const RankLog& log = history.logs[absent[0].member.log];
  const Membership& own = history.MembershipOf(absent[0].member);
  const std::string subject = SubjectText(history, absent);
  const std::string waiters = RankSetText(RanksOf(history, wait.waiters));
  const std::string call = WaitText(history, wait);
  Cause cause = {.finding = {.tasks = {PlaceOf(history, wait.waiters[0], wait.number)},
                             .ranks = RanksOf(history, absent)}};
  const bool numbered = wait.waiters[0].step->IsCollective()
                            ? own.first != 0 && own.end() <= wait.number
                            : own.all_transfers;
  if (absent[0].step != nullptr) {
    cause.sentence = fmt::format(
        "{} issued {} but logged no timeout in it, while {} did; it may have stopped, or its error "
        "log may be missing ({})",
        subject, call, waiters, PlaceText(log, *absent[0].step));
  } else if (!numbered) {
    cause.sentence = fmt::format(
        "{} logged no timeout while {} timed out in {}; it may have stopped or never made that "
        "call ({})",
        subject, waiters, call, PlaceOfWait(history, wait));
  } else {
    const std::string last = log.steps.empty()
                                 ? Plain(log.files[0])
                                 : "its last call is at " + PlaceText(log, log.steps.back());
    if (log.cut_off) {
      cause.sentence = fmt::format(
          "the log of {} ends in the middle of a line before {}, in which {} waited; the process "
          "may have been killed ({})",
          subject, call, waiters, last);
    } else {
      cause.finding.kind = FindingKind::kMismatch;
      cause.sentence =
          fmt::format("{} never made {}{}, in which {} waited ({})", subject,
                      wait.number > 0 ? "" : "the other side of ", call, waiters, last);
    }
    if (!log.steps.empty()) {
      const Step& step = log.steps.back();
      TaskPlace place =
          PlaceOf(history, {{absent[0].member.log, step.membership}, &step},
                  step.IsCollective() ? log.memberships[step.membership].end() - 1 : 0);
      place.text += ", its last call";
      cause.finding.tasks.insert(cause.finding.tasks.begin(), std::move(place));
    }
  }
  cause.finding.message =
      cause.finding.kind == FindingKind::kMismatch
          ? fmt::format("the ranks disagree on {}: {}: no such call; {}: {}",
                        CallName(history, wait.group, wait.number),
                        RankSetText(cause.finding.ranks), waiters, cause.finding.tasks.back().text)
          : fmt::format("{} waited in {}, for {}", waiters, call, RankSetText(cause.finding.ranks));
  return cause;
}

// A rank that a wait needs, and the wait that this rank is in.
struct Edge {
  const Wait* from = nullptr;
  const Party* awaited = nullptr;
  const Wait* to = nullptr;
  const Party* waiter = nullptr;

  bool OnOneStream() const {
    return awaited->step != nullptr && awaited->step->stream == waiter->step->stream;
  }
};

bool MayBeOneTransfer(const History& history, const Edge& edge) {
  const Party& waiter = edge.from->waiters[0];
  const Step& one = *waiter.step;
  const Step& other = *edge.waiter->step;
  if (one.IsCollective() || other.IsCollective() || edge.from->group != edge.to->group)
    return false;
  if (one.Knows(kKnowsPeer) && other.Knows(kKnowsPeer)) {
    return one.op != other.op && other.peer == history.MembershipOf(waiter.member).position;
  }
  return true;
}

// The edges of one cycle; empty if there is none.
std::vector<Edge> FindCycle(const std::vector<Edge>& edges) {
  std::multimap<const Wait*, const Edge*> into;
  std::map<const Wait*, size_t> leaving;
  for (const Edge& edge : edges) {
    into.emplace(edge.to, &edge);
    ++leaving[edge.from];
    leaving.try_emplace(edge.to);
  }
  std::vector<const Wait*> dead_ends;
  for (const auto& [wait, count] : leaving) {
    if (count == 0) dead_ends.push_back(wait);
  }
  for (size_t index = 0; index < dead_ends.size(); ++index) {
    for (auto [entry, end] = into.equal_range(dead_ends[index]); entry != end; ++entry) {
      if (--leaving[entry->second->from] == 0) dead_ends.push_back(entry->second->from);
    }
  }
  std::map<const Wait*, const Edge*> next;
  for (const Edge& edge : edges) {
    if (leaving[edge.to] > 0) next.try_emplace(edge.from, &edge);
  }
  if (next.empty()) return {};
  const Wait* start = next.begin()->first;
  for (size_t steps = 0; steps < next.size(); ++steps) start = next[start]->to;
  std::vector<Edge> cycle = {*next[start]};
  while (cycle.back().to != start) cycle.push_back(*next[cycle.back().to]);
  return cycle;
}

// The member's collective of that number, if its log has it.
const Step* LoggedCollective(const History& history, Group::Member member, uint64_t number) {
  uint64_t next = history.MembershipOf(member).first;
  if (next == 0 || number < history.MembershipOf(member).trusted_from) return nullptr;
  for (const Step& step : history.logs[member.log].steps) {
    if (step.membership == member.membership && step.IsCollective() && next++ == number)
      return &step;
  }
  return nullptr;
}

// The waiter's call among its logged steps. A failure line has only a copy of it.
const Step* LoggedStep(const History& history, const Party& waiter, uint64_t number) {
  if (number > 0) return LoggedCollective(history, waiter.member, number);
  const std::vector<Step>& steps = history.logs[waiter.member.log].steps;
  const auto found = std::ranges::find_if(steps, [&](const Step& step) {
    return step.line != 0 && step.line == waiter.step->line && step.file == waiter.step->file;
  });
  return found != steps.end() ? &*found : nullptr;
}

// A training job repeats itself. This says whether the rank is past the point at which, after a
// call like its latest on the awaited communicator, it has always used that communicator again.
bool IsOverdue(const History& history, const Edge& edge) {
  const Step* stuck = LoggedStep(history, *edge.waiter, edge.to->number);
  if (stuck == nullptr) return false;
  std::map<OpType, ptrdiff_t> longest_pause;  // in steps, by the call before it
  const Step* latest = nullptr;
  for (const Step& step : std::span(history.logs[edge.waiter->member.log].steps.data(), stuck)) {
    if (step.membership != edge.awaited->member.membership) continue;
    if (latest != nullptr) {
      longest_pause[latest->op] = std::max(longest_pause[latest->op], &step - latest);
    }
    latest = &step;
  }
  return latest != nullptr && longest_pause.contains(latest->op) &&
         stuck - latest >= longest_pause[latest->op] &&
         stuck->membership != edge.awaited->member.membership;
}

// Whether the awaited rank's next call on that communicator is not the one that is waited in.
bool NextCallDiffers(const Edge& edge) {
  const Step* next = edge.awaited->step;
  const Step& wanted = *edge.from->waiters[0].step;
  if (next == nullptr) return false;
  const auto both_know = [&](Known what) { return next->Knows(what) && wanted.Knows(what); };
  return (wanted.IsCollective() && both_know(kKnowsOp) && next->op != wanted.op) ||
         (both_know(kKnowsCount) && next->count != wanted.count);
}

// The ranks that cause a cycle if it is at this edge that something went wrong.
struct Suspects {
  std::vector<Party> parties;
  bool skipped = false;  // there is a sign that they skipped the call that they are awaited in

  // The fewer ranks must have gone wrong, the likelier it is.
  auto Unlikelihood() const { return std::pair(parties.size(), !skipped); }
};

Suspects SuspectsOf(const History& history, const Edge& edge) {
  Suspects suspects = {{*edge.waiter}, NextCallDiffers(edge) || IsOverdue(history, edge)};
  std::set<uint32_t> awaited;
  for (const Party& party : edge.from->awaited) awaited.insert(party.member.log);
  awaited.erase(edge.waiter->member.log);
  for (const Party& party : edge.to->waiters) {
    if (awaited.contains(party.member.log)) suspects.parties.push_back(party);
  }
  return suspects;
}

Cause CycleCause(const History& history, std::vector<Edge> cycle) {
  std::vector<Suspects> suspects;
  suspects.reserve(cycle.size());
  for (const Edge& edge : cycle) suspects.push_back(SuspectsOf(history, edge));
  const auto likeliest = std::ranges::min_element(suspects, {}, &Suspects::Unlikelihood);
  std::ranges::rotate(cycle, cycle.begin() + (likeliest - suspects.begin()));
  const Edge& odd = cycle[0];
  std::set<Rank> blamed;
  for (const Suspects& others : suspects) {
    if (others.Unlikelihood() != likeliest->Unlikelihood()) continue;
    for (const Rank rank : RanksOf(history, others.parties)) blamed.insert(rank);
  }
  Cause cause = {.finding = {.message = "these calls wait for each other",
                             .ranks = {blamed.begin(), blamed.end()}}};
  const std::string subject = SubjectText(history, likeliest->parties);
  const std::string others = RankSetText(RanksOf(history, odd.from->waiters));
  if (odd.OnOneStream() && cycle.size() == 2 && !NextCallDiffers(odd)) {
    cause.sentence =
        fmt::format("{} made {} before {}, where {} made them the other way round", subject,
                    WaitText(history, *odd.to), WaitText(history, *odd.from), others);
  } else {
    cause.sentence =
        fmt::format("{} waits in {}, which cannot end while {} waited for it in {}{}", subject,
                    WaitText(history, *odd.to), others, WaitText(history, *odd.from),
                    likeliest->skipped ? "; it may have skipped that call" : "");
  }
  if (blamed.size() > likeliest->parties.size()) {
    cause.sentence += fmt::format("; the logs do not show which of {} went wrong",
                                  RanksText(cause.finding.ranks));
  }
  cause.sentence +=
      fmt::format(" ({})", PlaceText(history.logs[odd.waiter->member.log], *odd.waiter->step));
  for (const Edge& edge : std::span(cycle).first(std::min(cycle.size(), kMostWaitsShown))) {
    const Wait& wait = *edge.to;
    cause.finding.message +=
        fmt::format("{} {} in {}, for {}", &edge == cycle.data() ? ":" : ";",
                    RankSetText(RanksOf(history, wait.waiters)), WaitText(history, wait),
                    RankSetText(RanksOf(history, wait.awaited)));
    cause.finding.tasks.push_back(PlaceOf(history, *edge.waiter, wait.number));
  }
  if (cycle.size() > kMostWaitsShown) cause.finding.message += "; and more";
  return cause;
}

void AddAwaitedMembers(const History& history, Wait& wait) {
  const StuckCall& first = history.MembershipOf(wait.waiters[0].member).stuck.value();
  for (const Group::Member member : history.groups[wait.group].logged) {
    const Membership& own = history.MembershipOf(member);
    if (!first.call.IsCollective()) {
      if (own.position == first.awaited && own.position != kEveryRank)
        wait.awaited.push_back({member});
    } else if (!own.stuck || !own.stuck->call.IsCollective() ||
               (own.stuck->number > 0 && own.stuck->number < wait.number)) {
      const Step* call = LoggedCollective(history, member, wait.number);
      const bool finished = history.source == Source::kRecorder && !own.stuck &&
                            (call != nullptr || own.first == 0 || own.end() > wait.number);
      if (!finished) wait.awaited.push_back({member, call});
    }
  }
}

}  // namespace

std::vector<Wait> WaitsOfStuckCalls(const History& history) {
  std::vector<Wait> waits;
  for (uint32_t group = 0; group < history.groups.size(); ++group) {
    std::map<uint64_t, Wait> by_number;
    for (const Group::Member member : history.groups[group].logged) {
      const std::optional<StuckCall>& stuck = history.MembershipOf(member).stuck;
      if (!stuck) continue;
      const Party party = {member, &stuck->call};
      if (stuck->call.IsCollective()) {
        by_number.try_emplace(stuck->number, Wait{group, stuck->number})
            .first->second.waiters.push_back(party);
      } else {
        waits.push_back({group, 0, {party}});
      }
    }
    for (auto& [number, wait] : by_number) waits.push_back(std::move(wait));
  }
  for (Wait& wait : waits) AddAwaitedMembers(history, wait);
  return waits;
}

std::optional<Cause> CauseOfWaits(const History& history, std::span<const Wait> waits) {
  std::multimap<uint32_t, std::pair<const Wait*, const Party*>> waits_of_log;
  std::map<const Wait*, bool> seen_stuck;
  for (const Wait& wait : waits) {
    seen_stuck[&wait] = IsSeenStuck(history, wait);
    for (const Party& party : wait.waiters)
      waits_of_log.insert({party.member.log, {&wait, &party}});
  }
  std::vector<Edge> proved;
  std::vector<Edge> seen;
  std::optional<Cause> absence;
  for (const Wait& wait : waits) {
    std::vector<Party> absent;
    for (const Party& party : wait.awaited) {
      const RankLog& log = history.logs[party.member.log];
      const auto [first, last] = waits_of_log.equal_range(party.member.log);
      const bool stuck_elsewhere = std::ranges::any_of(
          log.memberships, [](const Membership& own) { return own.stuck.has_value(); });
      if (first == last && !stuck_elsewhere && (seen_stuck[&wait] || log.destroyed)) {
        absent.push_back(party);
      }
      for (auto entry = first; entry != last; ++entry) {
        const Edge edge = {&wait, &party, entry->second.first, entry->second.second};
        if (edge.OnOneStream()) proved.push_back(edge);
        // Two sides of one transfer that both timed out do not hold each other up.
        const bool pair = party.step == nullptr && MayBeOneTransfer(history, edge);
        if (seen_stuck[edge.from] && seen_stuck[edge.to] && !pair) seen.push_back(edge);
      }
    }
    // Ranks that lack the call go first, and only those of one sort are named together.
    if (std::ranges::any_of(absent, std::logical_not(), &Party::step)) {
      std::erase_if(absent, [](const Party& party) { return party.step != nullptr; });
    }
    if (!absence && !absent.empty()) absence = AbsenceCause(history, wait, absent);
  }
  std::vector<Edge> cycle = FindCycle(proved);
  if (cycle.empty() && !absence) cycle = FindCycle(seen);
  std::optional<Cause> cause = cycle.empty() ? absence : CycleCause(history, std::move(cycle));
  if (cause) cause->waited = AllWaiters(history, waits);
  return cause;
}

Cause UnexplainedWait(const History& history, const Wait& wait) {
  constexpr int64_t kLateUs = 60'000'000;
  const Group& group = history.groups[wait.group];
  const std::string waited = fmt::format(
      "{} timed out in {}", RankSetText(RanksOf(history, wait.waiters)), WaitText(history, wait));
  const auto [earliest, latest] =
      std::ranges::minmax(wait.waiters, {}, [](const Party& party) { return party.step->time_us; });
  const int64_t apart_us = latest.step->time_us - earliest.step->time_us;
  Cause cause = {
      .finding = {.message = waited, .tasks = {PlaceOf(history, wait.waiters[0], wait.number)}}};
  std::string why = "the calls do not show why; look for a network fault or a stopped device";
  if (const size_t absent = group.members.size() - group.logged.size(); absent > 0) {
    why = history.logs.size() < history.ranks
              ? fmt::format(
                    "the ranks with logs show no cause; the logs of {} of its {} ranks are missing",
                    absent, group.members.size())
              : fmt::format("{} of its {} ranks logged nothing about that communicator", absent,
                            group.members.size());
  } else if (earliest.step->time_us > 0 && apart_us > kLateUs) {
    why = fmt::format("by the hosts' own clocks, {} issued it {} s after rank {}",
                      RankText(history.logs[latest.member.log]), apart_us / 1'000'000,
                      history.logs[earliest.member.log].rank);
    cause.finding.ranks = {history.logs[latest.member.log].rank};
  }
  cause.sentence = fmt::format("{}, and {} ({})", waited, why, PlaceOfWait(history, wait));
  return cause;
}

}  // namespace hcclsim::job_logs
