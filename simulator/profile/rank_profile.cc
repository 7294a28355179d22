#include "simulator/profile/rank_profile.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace hcclsim::profile {
namespace {

std::vector<Step> StepsOf(const RankProfile& profile, const Intervals& busy) {
  std::vector<Step> steps(1);
  for (const TaskRecord& task : profile.tasks) {
    if (task.kind != Kind::kMark) continue;
    const std::string& name = profile.names.NameOf(task.name);
    const Nanoseconds time = task.time.start;
    if (name == fmt::format("{}fp_start", kUserMark)) {
      steps.back().forward_start = steps.back().forward_start.value_or(time);
    }
    if (name == fmt::format("{}bp_end", kUserMark)) steps.back().backward_end = time;
    if (name != kStepMark) continue;
    steps.back().time.end = time;
    steps.push_back({.time = {time, time}});
  }
  Step& last = steps.back();
  last.marked = false;
  if (!busy.empty()) last.time.end = std::max(last.time.start, busy.back().end);
  if (steps.size() > 1 && last.time.length() == 0) steps.pop_back();
  return steps;
}

}  // namespace

Intervals Union(Intervals intervals) {
  std::ranges::sort(intervals, {}, &Interval::start);
  Intervals joined;
  for (const Interval interval : intervals) {
    if (interval.length() <= 0) continue;
    if (joined.empty() || interval.start > joined.back().end) joined.push_back(interval);
    joined.back().end = std::max(joined.back().end, interval.end);
  }
  return joined;
}

Intervals Minus(const Intervals& from, const Intervals& taken) {
  Intervals rest;
  for (Interval interval : from) {
    for (auto cut = std::ranges::upper_bound(taken, interval.start, {}, &Interval::end);
         cut != taken.end() && cut->start < interval.end; ++cut) {
      if (cut->start > interval.start) rest.push_back({interval.start, cut->start});
      interval.start = cut->end;
    }
    if (interval.length() > 0) rest.push_back(interval);
  }
  return rest;
}

Nanoseconds LengthWithin(const Intervals& intervals, Interval window) {
  Nanoseconds length = 0;
  for (auto part = std::ranges::upper_bound(intervals, window.start, {}, &Interval::end);
       part != intervals.end() && part->start < window.end; ++part) {
    length += std::min(part->end, window.end) - std::max(part->start, window.start);
  }
  return length;
}

void RankProfile::Analyse() {
  Intervals computing;
  Intervals communication;
  absl::flat_hash_map<uint64_t, size_t> call_of;
  absl::flat_hash_set<CommId> comms;
  for (const CallRecord& call : calls) {
    call_of[call.correlation] = communication.size();
    communication.push_back(call.time);
    if (!comms.insert(call.comm).second) continue;
    Rank position = 0;
    for (const Rank member : resources.comms[call.comm].members) {
      positions[{call.comm, member}] = position++;
    }
  }
  tasks_of_call.resize(calls.size());
  for (const TaskRecord& task : tasks) {
    if (task.kind == Kind::kCompute) computing.push_back(task.time);
    if (const auto call = call_of.find(task.correlation); call != call_of.end()) {
      tasks_of_call[call->second].push_back(&task);
    }
  }
  Intervals busy = computing;
  busy.insert(busy.end(), communication.begin(), communication.end());
  busy = Union(std::move(busy));
  overlap.computing = Union(std::move(computing));
  overlap.communication = Union(std::move(communication));
  overlap.not_overlapped = Minus(overlap.communication, overlap.computing);
  if (!busy.empty()) overlap.free = Minus({{busy.front().start, busy.back().end}}, busy);
  steps = StepsOf(*this, busy);
}

size_t RankProfile::StepAt(Nanoseconds time) const {
  const auto step =
      std::ranges::upper_bound(steps, time, {}, [](const Step& each) { return each.time.end; });
  return std::min(static_cast<size_t>(step - steps.begin()), steps.size() - 1);
}

Rank RankProfile::PositionOf(const CallRecord& call, Rank world_rank) const {
  const auto found = positions.find({call.comm, world_rank});
  return found == positions.end() ? kEveryRank : found->second;
}

}  // namespace hcclsim::profile
