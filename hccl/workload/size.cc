#include "hccl/workload/size.h"

#include "hccl/collectives/call_size.h"

namespace hcclsim::internal {
namespace {

constexpr double kTasksPerSendOrReceive = 2.5;

class SizeCheck {
 public:
  SizeCheck(const Workload& workload, const ScheduleBuilder& builder,
            const WorkloadOptions& options)
      : workload_(workload), builder_(builder), options_(options) {}

  // Adds the tasks that an entry makes in all rounds. Fails if one call is too large.
  absl::Status Add(const Workload::Entry& entry, const RankCall& call) {
    const auto ranks = static_cast<double>(workload_.RanksOf(entry).size());
    const auto repeat = static_cast<double>(workload_.settings().repeat);
    tasks_ += kTasksPerSendOrReceive * static_cast<double>(call.transfers.size()) * ranks * repeat;
    if (IsPointToPoint(call.op)) return absl::OkStatus();
    const std::vector<Rank>& members = workload_.comms()[entry.placement.comm].members;
    std::optional<CallSize> size = Estimate(entry.placement, call);
    if (!size) return absl::OkStatus();

    // A rank's AlltoAllV has just its own row of the matrix.
    const bool by_rows = call.op == OpType::kAllToAllV;
    if (by_rows) size->tasks *= ranks;
    HCCLSIM_RETURN_IF_ERROR(size->Within(options_.build.max_tasks));
    const double share = by_rows ? 1 : ranks / static_cast<double>(members.size());
    tasks_ += size->tasks * share * ShareOfBucket(call) * repeat;
    if (!largest_ || size->tasks > largest_->tasks) {
      largest_ = std::move(size);
      largest_line_ = entry.placement.line;
    }
    return absl::OkStatus();
  }

  absl::Status Within(uint64_t max_tasks) const {
    if (tasks_ <= static_cast<double>(max_tasks)) return absl::OkStatus();
    const uint64_t repeat = workload_.settings().repeat;
    std::string text = fmt::format(
        "the calls up to here{} are {}, over the limit of {} in memory (a plain `run` or `check` "
        "has none)",
        repeat > 1 ? fmt::format(", made {} times,", repeat) : "", TasksText(tasks_), max_tasks);
    if (largest_) {
      text += fmt::format("; for the largest, {}{}, use {}", largest_->Name(),
                          largest_line_ > 0 ? fmt::format(" at line {}", largest_line_) : "",
                          largest_->advice);
    }
    return absl::ResourceExhaustedError(text);
  }

 private:
  std::optional<CallSize> Estimate(const Placement& placement, const RankCall& call) {
    const CommId comm = placement.comm;
    const auto estimate = [&] {
      const Collective collective = {.op = call.op,
                                     .dtype = call.dtype,
                                     .reduce = call.reduce,
                                     .count = call.count,
                                     .root = call.root,
                                     .counts = call.counts,
                                     .zero_copy = options_.zero_copy,
                                     .deterministic = options_.deterministic};
      BuildOptions options = OptionsFor(call.op, placement.algorithm, options_.build);
      // A search passes over what is far larger than HCCL's own choice.
      if (SameName(options.algorithm, "best")) options.algorithm = "auto";
      return SizeOfCall(builder_, collective, workload_.comms()[comm].members, options);
    };
    if (!call.counts.empty() || !placement.algorithm.empty()) return estimate();
    const auto [known, added] = sizes_.try_emplace({comm, call.op, call.dtype, call.count});
    if (added) known->second = estimate();
    return known->second;
  }

  // AllReduces that fuse make at least one call for each bucket that they fill.
  double ShareOfBucket(const RankCall& call) const {
    const auto bucket = static_cast<double>(workload_.settings().bucket_bytes);
    const double bytes = static_cast<double>(call.count) * SizeOf(call.dtype);
    return call.op == OpType::kAllReduce && bytes < bucket ? bytes / bucket : 1;
  }

  const Workload& workload_;
  const ScheduleBuilder& builder_;
  const WorkloadOptions& options_;
  absl::flat_hash_map<std::tuple<CommId, OpType, DataType, uint64_t>, std::optional<CallSize>>
      sizes_;
  double tasks_ = 0;
  std::optional<CallSize> largest_;
  uint32_t largest_line_ = 0;
};

}  // namespace

BuildOptions OptionsFor(OpType op, std::string_view own, BuildOptions options) {
  if (!own.empty()) {
    options.algorithm = own;
    return options;
  }
  const Algorithm* named = options.registry->Find(options.algorithm);
  if (named != nullptr ? !named->Supports(op) : IsPointToPoint(op)) options.algorithm = "auto";
  return options;
}

absl::Status CheckSize(const Workload& workload, const ScheduleBuilder& builder,
                       const WorkloadOptions& options, uint64_t max_tasks) {
  SizeCheck check(workload, builder, options);
  for (const Workload::Entry& entry : workload.entries()) {
    const auto* call = std::get_if<RankCall>(&entry.action);
    if (call == nullptr) continue;
    absl::Status status = check.Add(entry, *call);
    if (status.ok()) status = check.Within(max_tasks);
    if (status.ok()) continue;
    const uint32_t line = entry.placement.line;
    return line == 0 ? status : At(fmt::format("line {}", line), status);
  }
  return absl::OkStatus();
}

absl::Status CheckTasksMade(uint64_t tasks, uint64_t max_tasks) {
  if (tasks <= max_tasks) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("the calls so far are {} tasks, over the limit of {} in memory; a plain `run` or "
                  "`check` has no limit",
                  tasks, max_tasks));
}

}  // namespace hcclsim::internal
