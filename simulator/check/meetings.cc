// Whether the ranks of a communicator make the same calls.
#include <cmath>

#include "simulator/check/calls.h"
#include "simulator/check/wording.h"

namespace hcclsim::check {
namespace {

bool SameCounts(const Collective& one, const Collective& other) {
  if (one.counts.empty() != other.counts.empty()) {  // One matrix may come in two forms.
    const auto ranks = static_cast<Rank>(std::sqrt(one.counts.size() + other.counts.size()));
    return HasMatrix(one.op) && DenseCounts(one, ranks) == DenseCounts(other, ranks);
  }
  if (!one.counts.empty()) return one.counts == other.counts;
  return one.pair_counts == other.pair_counts &&
         (!one.pair_counts.empty() || one.count == other.count);
}

}  // namespace

std::string_view SubjectOfDispute(const Collective* one, const Collective* other) {
  if (one == other) return "";
  if (one == nullptr || other == nullptr || one->op != other->op) return "operator";
  if (!SameCounts(*one, *other)) return "count";
  if (one->dtype != other->dtype) return "type";
  if (Reduces(one->op) && one->reduce != other->reduce) return "reduction";
  return HasRoot(one->op) && one->root != other->root ? "root" : "";
}

Calls::Meeting& Calls::Enter(const Call& call, TaskNumber task) {
  const Communicator& comm = resources_.comms[call.comm];
  const auto ranks = static_cast<Rank>(comm.members.size());
  if (call.comm >= comms_.size()) comms_.resize(call.comm + 1);
  CommState& state = comms_[call.comm];
  state.calls_made.resize(ranks);
  const uint64_t ordinal = state.calls_made[call.position]++;
  if (ordinal - state.oldest == state.meetings.size()) {
    state.meetings.push_back(
        {call.claim, RankOf(call), task,
         call.claim != nullptr ? values_.AddCall(call.claim, call.comm, ranks) : kNoId});
  }
  Meeting& meeting = state.meetings[ordinal - state.oldest];
  const std::string_view subject = SubjectOfDispute(meeting.first_claim.get(), call.claim.get());
  if (subject.empty()) return meeting;
  log_.Add(FindingKind::kMismatch, std::string(subject), RankOf(call), [&] {
    return Fault{
        fmt::format(
            "ranks {} and {} disagree on the {} of call {} of communicator {}: {}, against {}",
            meeting.first_rank, RankOf(call), subject, ordinal, Quoted(comm.name),
            ClaimText(meeting.first_claim.get()), ClaimText(call.claim.get())),
        {{meeting.first_task}, {task}}};
  });
  AddToDispute(call, ordinal, subject);
  return meeting;
}

void Calls::AddToDispute(const Call& call, uint64_t ordinal, std::string_view subject) {
  const bool is_new = std::ranges::none_of(disputes_, [&](const Dispute& other) {
    return std::ranges::count(other.subjects, subject) > 0;
  });
  auto dispute = std::ranges::find_if(disputes_, [&](const Dispute& one) {
    return one.comm == call.comm && one.ordinal == ordinal;
  });
  if (dispute == disputes_.end()) {
    if (!is_new) return;
    dispute = disputes_.insert(dispute, {call.comm, ordinal});
  }
  if (is_new) dispute->subjects.emplace_back(subject);
  auto& groups = dispute->unlike_first;
  auto group = std::ranges::find_if(groups, [&](const auto& one) {
    return SubjectOfDispute(one.first.get(), call.claim.get()).empty();
  });
  if (group == groups.end()) group = groups.insert(group, {call.claim, {}});
  group->second.push_back(RankOf(call));
}

void Calls::NameOutvotedRanks(const Dispute& dispute) {
  const std::vector<Rank>& members = resources_.comms[dispute.comm].members;
  absl::flat_hash_set<Rank> largest;
  for (size_t position = 0; position < members.size(); ++position) {
    if (comms_[dispute.comm].calls_made[position] > dispute.ordinal)
      largest.insert(members[position]);
  }
  for (const auto& [claim, ranks] : dispute.unlike_first) {
    for (const Rank rank : ranks) largest.erase(rank);
  }
  for (const auto& [claim, ranks] : dispute.unlike_first) {
    if (ranks.size() > largest.size()) largest = {ranks.begin(), ranks.end()};
  }
  std::vector<Rank> outvoted = members;
  std::erase_if(outvoted, [&](Rank rank) { return largest.contains(rank); });
  for (const std::string& subject : dispute.subjects) log_.SetOutvotedRanks(subject, outvoted);
}

void Calls::ReportAbsentRanks() {
  for (const Dispute& dispute : disputes_) NameOutvotedRanks(dispute);
  bool named = false;
  for (CommId id = 0; id < comms_.size(); ++id) {
    const CommState& state = comms_[id];
    if (state.calls_made.empty()) continue;
    const auto [fewest, most] = std::ranges::minmax(state.calls_made);
    if (fewest == most) continue;
    const Communicator& comm = resources_.comms[id];
    std::vector<Rank> absent;
    for (size_t position = 0; position < comm.members.size(); ++position) {
      if (state.calls_made[position] == fewest) absent.push_back(comm.members[position]);
    }
    std::ranges::sort(absent);
    const Meeting& meeting = state.meetings[fewest - state.oldest];
    const std::string message =
        fmt::format("{} {} absent from call {} of communicator {}", RanksText(absent),
                    absent.size() == 1 ? "is" : "are", fewest, Quoted(comm.name));
    log_.Add(FindingKind::kMismatch, "absent", absent[0],
             [&] { return Fault{message, {{meeting.first_task}}}; });
    if (!std::exchange(named, true)) log_.SetOutvotedRanks("absent", absent);
  }
}

}  // namespace hcclsim::check
