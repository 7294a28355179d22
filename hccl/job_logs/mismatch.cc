// Compares the arguments of one collective, and the words that all causes use.
#include <algorithm>

#include "hccl/job_logs/causes.h"
#include "hccl/workload/agreement.h"

namespace hcclsim::job_logs {
namespace {

constexpr size_t kMostGroupsShown = 4;

bool SameArguments(const Step& a, const Step& b) {
  return a.known == b.known && !a.Knows(kKnowsLists) && a.op == b.op && a.dtype == b.dtype &&
         a.reduce == b.reduce && (!a.Knows(kKnowsCount) || a.count == b.count) && a.peer == b.peer;
}

// A field that one party's line lacks takes the commonest value among those that have it.
template <typename Field>
void FillUnknown(std::span<const Party> parties, Known known, Field Step::* from,
                 Field RankCall::* to, std::vector<RankCall>& calls) {
  std::vector<Field> stated;
  for (const Party& party : parties) {
    if (party.step->Knows(known)) stated.push_back(party.step->*from);
  }
  if (stated.empty()) return;
  std::ranges::sort(stated);
  const Field commonest = std::ranges::max(
      stated, {}, [&](Field value) { return std::ranges::equal_range(stated, value).size(); });
  for (size_t index = 0; index < parties.size(); ++index) {
    const Step& step = *parties[index].step;
    calls[index].*to = step.Knows(known) ? step.*from : commonest;
  }
}

// An AlltoAllV's lists are cut down to the parties, so that they can be compared in pairs.
void FillLists(const History& history, std::span<const Party> parties,
               std::vector<RankCall>& calls) {
  const bool all_known = std::ranges::all_of(parties, [&](const Party& party) {
    return party.step->Knows(kKnowsLists) &&
           history.logs[party.member.log].lists[party.step->extra].counts.size() >
               history.MembershipOf(parties.back().member).position;
  });
  for (size_t index = 0; index < parties.size(); ++index) {
    RankCall& call = calls[index];
    if (!all_known) {
      // Without lists, it is compared as the call that has no arguments but its type.
      if (call.op == OpType::kAllToAllV) call.op = OpType::kHalfAllToAllV;
      continue;
    }
    const Lists& lists = history.logs[parties[index].member.log].lists[parties[index].step->extra];
    if (call.op != OpType::kAllToAllV) {
      call.counts = lists.counts;
      continue;
    }
    for (const Party& peer : parties) {
      const Rank position = history.MembershipOf(peer.member).position;
      call.counts.push_back(lists.counts[position]);
      call.recv_counts.push_back(lists.recv_counts[position]);
    }
  }
}

std::vector<RankCall> ComparableCalls(const History& history, std::span<const Party> parties) {
  const auto all_know = [&](Known what) {
    return std::ranges::all_of(parties,
                               [&](const Party& party) { return party.step->Knows(what); });
  };
  std::vector<RankCall> calls(parties.size());
  FillUnknown(parties, kKnowsOp, &Step::op, &RankCall::op, calls);
  FillUnknown(parties, kKnowsType, &Step::dtype, &RankCall::dtype, calls);
  FillUnknown(parties, kKnowsReduce, &Step::reduce, &RankCall::reduce, calls);
  FillUnknown(parties, kKnowsPeer, &Step::peer, &RankCall::root, calls);
  // A call with no name may be an uneven one, unless all of its shapes are even.
  if (all_know(kKnowsOp) || all_know(kKnowsCount)) {
    FillUnknown(parties, kKnowsCount, &Step::count, &RankCall::count, calls);
  }
  if (all_know(kKnowsCount) && !all_know(kKnowsOp)) {
    // The shapes still tell an AllGather from an AllReduce.
    for (size_t index = 0; index < parties.size(); ++index) {
      const OpType op = parties[index].step->op;
      const bool reshapes = op == OpType::kAllGather || op == OpType::kReduceScatter;
      if (std::ranges::none_of(parties, [](auto& one) { return one.step->Knows(kKnowsOp); })) {
        calls[index].op = reshapes ? op : OpType::kAllReduce;
      }
    }
  }
  FillLists(history, parties, calls);
  return calls;
}

}  // namespace

std::optional<Cause> MismatchOf(const History& history, uint32_t group, uint64_t number,
                                std::span<const Party> parties) {
  if (std::ranges::all_of(parties,
                          [&](auto& one) { return SameArguments(*one.step, *parties[0].step); })) {
    return std::nullopt;
  }
  const std::vector<RankCall> held = ComparableCalls(history, parties);
  std::vector<const RankCall*> calls;
  calls.reserve(held.size());
  for (const RankCall& call : held) calls.push_back(&call);
  const std::vector<Rank> ranks = RanksOf(history, parties);
  const std::optional<Disagreement> found = FindDisagreement(calls, ranks);
  if (!found) return std::nullopt;

  Cause cause = {
      .finding = {.kind = FindingKind::kMismatch, .ranks = DisagreeingRanks(calls, ranks)},
      .waited = ranks,
      .group = group,
      .number = number,
      .names_operator = std::ranges::all_of(
          parties, [](const Party& party) { return party.step->Knows(kKnowsOp); })};
  const std::string name = CallName(history, group, number);
  const auto log_of = [&](const Party& party) -> const RankLog& {
    return history.logs[party.member.log];
  };
  std::vector<std::vector<Party>> sides;
  for (const std::vector<Rank>& positions : AgreeingGroups(calls)) {
    std::vector<Party>& side = sides.emplace_back();
    for (const Rank position : positions) side.push_back(parties[position]);
  }
  if (sides.size() == 1) {
    const Party& odd = parties[static_cast<size_t>(
        std::ranges::find(ranks, cause.finding.ranks[0]) - ranks.begin())];
    cause.sentence = fmt::format(
        "{} gave counts that its peers do not match as {}: {} ({})", RankText(log_of(odd)), name,
        found->text.substr(0, found->text.find(';')), PlaceText(log_of(odd), *odd.step));
    cause.finding.message = fmt::format("the ranks disagree on {}: {}", name, found->text);
    for (const Rank position : found->witnesses) {
      cause.finding.tasks.push_back(PlaceOf(history, parties[position], number));
    }
    return cause;
  }
  const auto text_of = [&](const std::vector<Party>& side) {
    return StepText(log_of(side[0]), *side[0].step);
  };
  const bool same_words = text_of(sides[0]) == text_of(sides[1]);
  cause.sentence =
      fmt::format("{} made {}{} as {}, where {} made {} ({})", SubjectText(history, sides[1]),
                  text_of(sides[1]), same_words ? " with other shapes or counts" : "", name,
                  RankSetText(RanksOf(history, sides[0])), text_of(sides[0]),
                  PlaceText(log_of(sides[1][0]), *sides[1][0].step));
  if (sides[0].size() == sides[1].size()) {
    cause.sentence += "; neither call has a majority, so either may be the wrong one";
    cause.waited.clear();
  }
  cause.finding.message = "the ranks disagree on " + name;
  std::swap(sides[0], sides[1]);
  for (const auto& side : std::span(sides).first(std::min(sides.size(), kMostGroupsShown))) {
    cause.finding.message += fmt::format("{} {}: {}", &side == sides.data() ? ":" : ";",
                                         RankSetText(RanksOf(history, side)), text_of(side));
    cause.finding.tasks.push_back(PlaceOf(history, side[0], number));
  }
  if (sides.size() > kMostGroupsShown) {
    cause.finding.message += fmt::format("; and {} more groups", sides.size() - kMostGroupsShown);
  }
  return cause;
}

std::vector<Rank> RanksOf(const History& history, std::span<const Party> parties) {
  std::vector<Rank> ranks;
  ranks.reserve(parties.size());
  for (const Party& party : parties) ranks.push_back(history.logs[party.member.log].rank);
  return ranks;
}

std::string CallName(const History& history, uint32_t group, uint64_t number) {
  const std::string name = Quoted(history.groups[group].name);
  return number == 0 ? "a call of " + name : fmt::format("collective {} of {}", number, name);
}

std::string PlaceText(const RankLog& log, const Step& step) {
  const std::string file = Plain(log.files[step.file]);
  if (step.line != 0) return fmt::format("{}:{}", file, step.line);
  return step.extra < log.names.size()
             ? fmt::format("{}, called at {}", file, Plain(log.names[step.extra]))
             : file;
}

TaskPlace PlaceOf(const History& history, const Party& party, uint64_t number) {
  const RankLog& log = history.logs[party.member.log];
  const Step& step = *party.step;
  return {log.rank,  step.stream,         number - (number > 0 ? 1 : 0),
          step.line, StepText(log, step), log.files[step.file]};
}

std::string SubjectText(const History& history, std::span<const Party> parties) {
  const std::string first = RankText(history.logs[parties[0].member.log]);
  return parties.size() == 1 ? first
                             : fmt::format("{}, like {},", first,
                                           RankSetText(RanksOf(history, parties.subspan(1))));
}

}  // namespace hcclsim::job_logs
