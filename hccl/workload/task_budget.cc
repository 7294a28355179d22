#include "hccl/workload/task_budget.h"

namespace hcclsim::internal {

TaskBudget::TaskBudget(const Workload& workload, uint64_t max_tasks)
    : max_tasks_(max_tasks), repeat_(workload.settings().repeat) {
  for (const Workload::Entry& entry : workload.entries()) {
    const auto* call = std::get_if<RankCall>(&entry.action);
    if (call == nullptr || HasBlockCounts(call->op) || HasMatrix(call->op)) continue;
    if (call->op == OpType::kAllReduce && workload.settings().bucket_bytes > 0) continue;
    rank_calls_[{entry.placement.comm, call->op, call->dtype, call->count}] +=
        workload.RanksOf(entry).size();
  }
}

absl::StatusOr<Choice> TaskBudget::Append(ScheduleBuilder& builder, const Invocation& call,
                                          BuildOptions options) const {
  const Collective& collective = *call.collective;
  const auto alike =
      rank_calls_.find(Likeness(call.comm, collective.op, collective.dtype, collective.count));
  const uint64_t in_round = alike == rank_calls_.end() ? 1 : alike->second / call.members.size();
  const uint64_t times = repeat_ * std::max<uint64_t>(in_round, 1);
  if (max_tasks_ / times >= options.max_tasks) return AppendCollective(builder, call, options);
  options.max_tasks = max_tasks_ / times;
  absl::StatusOr<Choice> choice = AppendCollective(builder, call, options);
  if (!absl::IsResourceExhausted(choice.status())) return choice;
  return At(fmt::format("this call is made {} times, which share the limit of {} tasks in memory "
                        "(a plain `run` has none)",
                        times, max_tasks_),
            choice.status());
}

absl::Status TaskBudget::Spend(const Segment& segment) {
  spent_ += segment.tasks.size();
  if (spent_ <= max_tasks_) return absl::OkStatus();
  return absl::ResourceExhaustedError(fmt::format(
      "the calls so far are {} tasks, over the limit of {} in memory; a plain `run` has no limit",
      spent_, max_tasks_));
}

uint64_t RankCallsInRound(const Workload& workload) {
  uint64_t rank_calls = 0;
  for (const Workload::Entry& entry : workload.entries()) {
    rank_calls += workload.RanksOf(entry).size();
  }
  return rank_calls;
}

std::optional<Workload> LargestCallOf(const Workload& workload) {
  const Workload::Entry* largest = nullptr;
  std::pair<size_t, uint64_t> largest_size;
  for (const Workload::Entry& entry : workload.entries()) {
    const auto* call = std::get_if<RankCall>(&entry.action);
    if (call == nullptr || IsPointToPoint(call->op) || !entry.placement.ranks.empty()) continue;
    const std::pair size(workload.RanksOf(entry).size(), call->count);
    if (size <= largest_size) continue;
    largest = &entry;
    largest_size = size;
  }
  if (largest == nullptr) return std::nullopt;
  // Nothing can fail that `workload` has accepted.
  Workload one = *Workload::Create(workload.ranks());
  for (const Communicator& comm : workload.comms()) {
    one.AddComm(comm.name, comm.members).IgnoreError();
  }
  one.Add(largest->action, largest->placement).IgnoreError();
  return one;
}

}  // namespace hcclsim::internal
