#include "hccl/job_logs/history.h"

#include <algorithm>
#include <map>

namespace hcclsim::job_logs {
namespace {

constexpr size_t kMostNotesOfAKind = 4;
constexpr uint64_t kMostMembers = uint64_t{1} << 26;  // in all groups together

absl::Status PlaceMembers(const History& history, Group& group, uint64_t& all_members) {
  size_t size = group.logged.size();
  for (const Group::Member member : group.logged) {
    const Membership& own = history.MembershipOf(member);
    if (group.members.empty()) group.members = own.members;
    size = std::max<size_t>({size, own.size, own.members.size(),
                             own.position == kEveryRank ? 0 : size_t{own.position} + 1});
  }
  all_members += size;
  if (all_members > kMostMembers) {
    return Invalid("the communicators have over {} members in all", kMostMembers);
  }
  group.members.resize(size, kEveryRank);
  std::ranges::stable_sort(group.logged, {}, [&](Group::Member member) {
    return history.MembershipOf(member).position;
  });
  const RankLog* before = nullptr;
  Rank position_before = kEveryRank;
  for (const Group::Member member : group.logged) {
    const Membership& own = history.MembershipOf(member);
    const RankLog& log = history.logs[member.log];
    group.start = std::max(group.start, own.trusted_from);
    if (own.position == kEveryRank) continue;
    if (own.position == position_before) {
      return Invalid("{} and {} are both rank {} of {}; keep the files of one run of one job",
                     Quoted(before->files[0]), Quoted(log.files[0]), own.position,
                     Quoted(group.name));
    }
    group.members[own.position] = log.rank;
    before = &log;
    position_before = own.position;
  }
  return absl::OkStatus();
}

void NoteGaps(History& history) {
  std::vector<Rank> absent;
  for (Rank rank = 0, next = 0; rank < history.ranks; ++rank) {
    if (next < history.logs.size() && history.logs[next].rank == rank) {
      ++next;
    } else {
      absent.push_back(rank);
    }
  }
  if (!absent.empty() && history.source != Source::kProfile) {
    history.notes.push_back(
        fmt::format("there is no {} of {}, so the calls made there are not known",
                    history.source == Source::kPlog ? "log" : "dump", RanksText(absent)));
  }
  size_t gaps = 0;
  const auto note = [&](std::string text) {
    if (gaps++ < kMostNotesOfAKind) history.notes.push_back(std::move(text));
  };
  for (const Group& group : history.groups) {
    std::vector<Rank> unnumbered;
    std::vector<Rank> truncated;
    for (const Group::Member member : group.logged) {
      const Membership& own = history.MembershipOf(member);
      if (own.first == 0 && own.collectives > 0)
        unnumbered.push_back(history.logs[member.log].rank);
      if (own.trusted_from > 1) truncated.push_back(history.logs[member.log].rank);
    }
    if (!unnumbered.empty()) {
      note(
          fmt::format("the history of {} on {} is truncated and nothing numbers its calls, so they "
                      "are left out",
                      RankSetText(unnumbered), Quoted(group.name)));
    }
    if (!truncated.empty() && history.source != Source::kProfile) {
      note(
          fmt::format("the history of {} on {} is truncated, so collectives before number {} are "
                      "left out",
                      RankSetText(truncated), Quoted(group.name), group.start));
    }
  }
  if (gaps > kMostNotesOfAKind) {
    history.notes.push_back(
        fmt::format("{} more histories are truncated", gaps - kMostNotesOfAKind));
  }
}

}  // namespace

uint64_t History::CountCalls() const {
  uint64_t calls = 0;
  for (const RankLog& log : logs) {
    calls += static_cast<uint64_t>(std::ranges::count(log.steps, StepKind::kCall, &Step::kind));
  }
  return calls;
}

absl::Status JoinGroups(History& history) {
  std::ranges::stable_sort(history.logs, {}, &RankLog::rank);
  std::map<std::string_view, uint32_t> ids;
  for (uint32_t index = 0; index < history.logs.size(); ++index) {
    RankLog& log = history.logs[index];
    if (index > 0 && history.logs[index - 1].rank == log.rank) {
      return Invalid("{} and {} are both of rank {}; keep the files of one run of one job",
                     Quoted(history.logs[index - 1].files[0]), Quoted(log.files[0]), log.rank);
    }
    history.ranks = std::max(history.ranks, log.rank + 1);
    for (uint32_t own = 0; own < log.memberships.size(); ++own) {
      Membership& membership = log.memberships[own];
      const auto [entry, added] = ids.try_emplace(membership.name, history.groups.size());
      if (added) history.groups.push_back({membership.name});
      membership.group = entry->second;
      history.groups[entry->second].logged.push_back({index, own});
    }
  }
  uint64_t all_members = 0;
  for (Group& group : history.groups) {
    HCCLSIM_RETURN_IF_ERROR(PlaceMembers(history, group, all_members));
    history.ranks = std::max(history.ranks, static_cast<Rank>(group.members.size()));
    for (const Rank rank : group.members) {
      if (rank != kEveryRank) history.ranks = std::max(history.ranks, rank + 1);
    }
  }
  if (history.ranks > kMaxRanks) {
    return Invalid("the job has {} ranks; the most is {}", history.ranks, kMaxRanks);
  }
  NoteGaps(history);
  return absl::OkStatus();
}

std::string StepText(const RankLog& log, const Step& step) {
  const bool knows_op = step.Knows(kKnowsOp);
  std::string text = knows_op ? LowerNameOf(step.op) : "a collective";
  // So reads a failure line, whose tag is the same for both sides.
  if (step.op == OpType::kSend && step.line != 0 && !step.Knows(kKnowsCount) &&
      !step.Knows(kKnowsPeer))
    text += " or recv";
  std::string data;
  if (step.Knows(kKnowsLists) && HasBlockCounts(step.op)) {
    text = CallText({.op = step.op,
                     .dtype = step.dtype,
                     .reduce = step.reduce,
                     .counts = log.lists[step.extra].counts});
    return text;
  }
  if (step.Knows(kKnowsCount)) data += fmt::format(" {}", step.count);
  if (step.Knows(kKnowsType)) data += " " + LowerNameOf(step.dtype);
  if (!data.empty()) text += " of" + data;
  if (step.Knows(kKnowsReduce)) text += ", " + LowerNameOf(step.reduce);
  if (step.Knows(kKnowsPeer)) {
    text += fmt::format(", {} {}", IsPointToPoint(step.op) ? "peer" : "root", step.peer);
  }
  return text;
}

std::string RankText(const RankLog& log) {
  std::string place;
  if (log.process) place += ", host " + (log.host.empty() ? "not logged" : Plain(log.host));
  if (log.device) place += fmt::format(", device {}", *log.device);
  if (log.process) place += fmt::format(", process {}", *log.process);
  return place.empty() ? fmt::format("rank {}", log.rank)
                       : fmt::format("rank {} ({})", log.rank, place.substr(2));
}

std::string RankSetText(std::vector<Rank> ranks) {
  std::ranges::sort(ranks);
  ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
  return RanksText(ranks);
}

std::string Plain(std::string_view text) {
  std::string plain(text);
  std::ranges::replace_if(
      plain, [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; }, '?');
  return plain;
}

}  // namespace hcclsim::job_logs
