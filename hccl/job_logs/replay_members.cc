// The members of a communicator, where only some of them left a record.
#include <algorithm>
#include <set>

#include "hccl/job_logs/replay.h"

namespace hcclsim::job_logs {
namespace {

// `known` with every gap filled at that stride; empty if this contradicts anything.
std::vector<Rank> AtStride(const std::vector<Rank>& known, size_t anchor, int64_t stride,
                           Rank ranks, const std::set<Rank>& outsiders) {
  std::vector<Rank> members;
  for (size_t position = 0; position < known.size() && stride > 0; ++position) {
    const int64_t rank =
        known[anchor] + (static_cast<int64_t>(position) - static_cast<int64_t>(anchor)) * stride;
    const bool fits = known[position] == kEveryRank ? !outsiders.contains(static_cast<Rank>(rank))
                                                    : known[position] == rank;
    if (rank < 0 || rank >= ranks || !fits) return {};
    members.push_back(static_cast<Rank>(rank));
  }
  return members;
}

}  // namespace

absl::StatusOr<std::vector<Rank>> CompleteMembers(const History& history, const Group& group,
                                                  bool& assumed) {
  std::vector<Rank> members = group.members;
  const bool is_world = members.size() == history.ranks;
  Rank hint = 0;
  for (const Group::Member member : group.logged) {
    const Membership& own = history.MembershipOf(member);
    const Rank rank = history.logs[member.log].rank;
    hint = std::max(hint, own.stride);
    if (own.position != kEveryRank || std::ranges::count(members, rank) > 0) continue;
    const auto free = is_world && members[rank] == kEveryRank
                          ? members.begin() + rank
                          : std::ranges::find(members, kEveryRank);
    if (free == members.end()) return Invalid("{} has more logs than ranks", Quoted(group.name));
    *free = rank;
    assumed |= !is_world;
  }
  if (std::ranges::count(members, kEveryRank) == 0) return members;
  assumed |= !is_world;

  // A rank with a record is in no communicator that this record lacks.
  std::set<Rank> taken(members.begin(), members.end());
  if (!is_world) {
    for (const RankLog& log : history.logs) taken.insert(log.rank);
  }
  const auto is_known = [](Rank rank) { return rank != kEveryRank; };
  const auto first = std::ranges::find_if(members, is_known);
  const auto second = std::find_if(first + 1, members.end(), is_known);
  const int64_t between =
      second == members.end() ? 0 : (int64_t{*second} - *first) / (second - first);
  for (const int64_t stride :
       {between, int64_t{hint}, history.ranks / std::ssize(members), int64_t{1}}) {
    std::vector<Rank> whole = AtStride(members, static_cast<size_t>(first - members.begin()),
                                       stride, history.ranks, taken);
    if (!whole.empty()) return whole;
  }
  Rank next = 0;
  for (Rank& rank : members) {
    if (rank != kEveryRank) continue;
    while (taken.contains(next)) ++next;
    if (next >= history.ranks) {
      return Invalid(
          "{} has {} ranks, and too few ranks without a record are left to be its members",
          Quoted(group.name), members.size());
    }
    rank = next++;
  }
  return members;
}

}  // namespace hcclsim::job_logs
