// From the times in a profile to the order of each rank's work.
#include <algorithm>

#include "hccl/job_logs/profile.h"

namespace hcclsim::job_logs {
namespace {

// Clocks of two streams agree to about this.
constexpr Nanoseconds kSlack = 2000;

// A stream went on at `to_time`, once another had done all that it finished by `from_time`.
struct Dependency {
  uint32_t from = 0;
  Nanoseconds from_time = 0;
  uint32_t to = 0;
  Nanoseconds to_time = 0;
};

// A wait that blocked ends with its record. Any other is for the record that the host issued last.
std::vector<Dependency> DependenciesOfEvents(std::vector<EventTask> events) {
  std::ranges::stable_sort(events, {}, &EventTask::end);
  std::map<uint32_t, std::vector<EventTask>> records;
  for (const EventTask& event : events) {
    if (!event.waits) records[event.stream].push_back(event);
  }
  std::vector<Dependency> dependencies;
  for (const EventTask& wait : events) {
    if (!wait.waits) continue;
    const bool blocked = wait.end - wait.start > kSlack;
    const EventTask* best = nullptr;
    for (const auto& [stream, own] : records) {
      const auto after = std::ranges::partition_point(own, [&](const EventTask& record) {
        return record.end <= wait.end + kSlack && record.issue_order <= wait.issue_order;
      });
      if (stream == wait.stream || after == own.begin()) continue;
      const EventTask& record = *std::prev(after);
      if (best == nullptr ||
          (blocked ? record.end > best->end : record.issue_order > best->issue_order)) {
        best = &record;
      }
    }
    if (best != nullptr) {
      dependencies.push_back(
          {best->stream, std::min(best->start, wait.end), wait.stream, wait.end});
    }
  }
  return dependencies;
}

// Without events: a call follows the work that ended last before it, and a kernel follows a call
// that ended while the kernel's stream stood idle.
std::vector<Dependency> DependenciesOfTimes(std::vector<Kernel> kernels,
                                            const std::vector<Kernel>& calls) {
  std::ranges::stable_sort(kernels, {}, &Kernel::end);
  std::map<uint32_t, std::vector<Kernel>> by_stream;
  for (const Kernel& kernel : kernels) by_stream[kernel.stream].push_back(kernel);
  std::vector<Kernel> work = calls;
  work.insert(work.end(), kernels.begin(), kernels.end());
  std::ranges::stable_sort(work, {}, &Kernel::end);
  std::vector<Dependency> dependencies;
  for (const Kernel& call : calls) {
    const auto later = std::ranges::upper_bound(work, call.start, {}, &Kernel::end);
    if (later != work.begin() && std::prev(later)->stream != call.stream) {
      dependencies.push_back(
          {std::prev(later)->stream, std::prev(later)->end, call.stream, call.start});
    }
    for (const auto& [stream, own] : by_stream) {
      const auto next = std::ranges::lower_bound(own, call.end, {}, &Kernel::start);
      if (stream != call.stream && next != own.end() &&
          (next == own.begin() || std::prev(next)->end < call.end)) {
        dependencies.push_back({call.stream, call.end, stream, next->start});
      }
    }
  }
  return dependencies;
}

class RankBuilder {
 public:
  RankBuilder(const Capture& capture, const std::map<std::string, GroupShape>& shapes,
              std::map<std::string, uint64_t>& left_out)
      : capture_(capture), shapes_(shapes), left_out_(left_out) {}

  absl::StatusOr<RankLog> Build(Rank rank) && {
    log_ = {.rank = rank, .files = {capture_.file}};
    for (const Kernel& kernel : capture_.kernels) {
      next_stream_ = std::max<uint32_t>(next_stream_, static_cast<uint16_t>(kernel.stream) + 1);
      Add(kernel.start,
          {.count = static_cast<uint64_t>(std::max<Nanoseconds>(kernel.end - kernel.start, 0)),
           .extra = static_cast<uint32_t>(log_.names.size()),
           .stream = static_cast<uint16_t>(kernel.stream),
           .kind = StepKind::kCompute});
      log_.names.push_back(kernel.name);
    }
    for (const ProfiledCall& call : capture_.calls) {
      next_stream_ =
          std::max<uint32_t>(next_stream_, static_cast<uint16_t>(call.stream.value_or(0)) + 1);
    }
    for (const EventTask& event : capture_.events) {
      next_stream_ = std::max<uint32_t>(next_stream_, static_cast<uint16_t>(event.stream) + 1);
    }
    for (const ProfiledCall& call : capture_.calls) {
      if (const absl::Status status = AddCall(call); !status.ok()) ++left_out_[MessageOf(status)];
    }
    dependencies_ = capture_.events.empty() ? DependenciesOfTimes(capture_.kernels, spans_)
                                            : DependenciesOfEvents(capture_.events);
    for (size_t index = 0; index < dependencies_.size(); ++index) {
      items_.push_back({dependencies_[index].from_time, Item::kRecord, index});
      items_.push_back({dependencies_[index].to_time, Item::kWait, index});
    }
    std::ranges::stable_sort(items_, {},
                             [](const Item& item) { return std::pair(item.time, item.role); });
    Emit();
    if (next_stream_ > UINT16_MAX) return Invalid("its replay needs over {} streams", UINT16_MAX);
    return std::move(log_);
  }

 private:
  struct Item {
    enum Role : uint8_t { kRecord, kWait, kWork };

    Nanoseconds time = 0;
    Role role = kWork;
    size_t index = 0;  // of a dependency, or of `work_`
  };

  void Add(Nanoseconds time, const Step& step) {
    items_.push_back({time, Item::kWork, work_.size()});
    work_.push_back(step);
  }

  uint16_t MembershipOf(const ProfiledCall& call, const GroupShape& shape) {
    const auto [entry, added] = memberships_.try_emplace(call.group, log_.memberships.size());
    if (!added) return entry->second;
    const ProfiledGroup& group = capture_.groups.at(call.group);
    const auto listed = std::ranges::find(group.world_ranks, log_.rank);
    // The number in a name counts sends and receives too, so it aligns ranks only roughly.
    const uint64_t first = std::min<uint64_t>(call.number().value_or(0), UINT32_MAX) + 1;
    log_.memberships.push_back(
        {.name = group.name.empty() ? "group_" + call.group : group.name,
         .position = listed != group.world_ranks.end()
                         ? static_cast<Rank>(listed - group.world_ranks.begin())
                         : group.position.value_or(kEveryRank),
         .size = shape.size,
         .members = group.world_ranks,
         .stride = shape.per_server == shape.size ? Rank{1} : Rank{0},
         .first = first,
         .trusted_from = first,
         .all_transfers = true});
    return entry->second;
  }

  absl::Status AddCall(const ProfiledCall& call) {
    const GroupShape& shape = shapes_.at(call.group);
    HCCLSIM_ASSIGN_OR_RETURN(const OpType op, call.op());
    if (shape.size == 0) return Invalid("nothing shows the size of its communicator");
    if (memberships_.size() == UINT16_MAX) return Invalid("there are too many communicators");
    Step step = {.membership = MembershipOf(call, shape), .op = op, .known = kKnowsOp};
    Membership& own = log_.memberships[step.membership];
    if (own.collectives == 0 && !step.IsCollective()) own.trusted_from = ++own.first;
    if (call.peer && IsPointToPoint(op)) {
      step.peer = *call.peer;
      step.known |= kKnowsPeer;
    }
    if (const absl::StatusOr<DataType> type = ParseEnum<DataType>(call.dtype); type.ok()) {
      step.dtype = *type;
      step.known |= kKnowsType;
    }
    if (call.count) {
      step.count = *call.count;
      if (!HasBlockCounts(op) && op != OpType::kAllToAllV && op != OpType::kAllToAllVC)
        step.known |= kKnowsCount;
    } else if (const absl::StatusOr<uint64_t> bytes =
                   DataSizeOf(capture_, call, shape.size, step.dtype);
               bytes.ok()) {
      const bool split = op == OpType::kAllGather || op == OpType::kReduceScatter ||
                         op == OpType::kScatter || op == OpType::kAllToAll;
      step.count = std::max<uint64_t>(1, *bytes / SizeOf(step.dtype) / (split ? shape.size : 1));
    }
    // With no kernels to overlap, one stream keeps the calls in their order.
    if (!call.stream && !capture_.kernels.empty() && !streams_.contains(call.group)) {
      streams_[call.group] = next_stream_++;
    }
    step.stream = static_cast<uint16_t>(call.stream.value_or(streams_[call.group]));
    own.collectives += step.IsCollective() ? 1 : 0;
    spans_.push_back({"", step.stream, call.start, call.end});
    Add(call.start, step);
    return absl::OkStatus();
  }

  void Wait(uint32_t stream, uint32_t awaited) {
    log_.steps.push_back({.peer = static_cast<uint16_t>(awaited),
                          .stream = static_cast<uint16_t>(stream),
                          .kind = StepKind::kStreamWait});
  }

  // A workload's wait is for all that a stream has queued. Where more work follows a record before
  // its wait, a spare stream holds the record's place.
  void Emit() {
    std::map<uint32_t, std::vector<size_t>> unheld;   // by stream: records that nothing follows yet
    std::map<uint32_t, std::vector<uint32_t>> spare;  // by the stream that they stand for
    std::map<size_t, uint32_t> holders;
    const auto hold_records_of = [&](uint32_t stream) {
      for (const size_t index : std::exchange(unheld[stream], {})) {
        std::vector<uint32_t>& free = spare[stream];
        if (free.empty()) free.push_back(next_stream_++);
        Wait(holders[index] = free.back(), stream);
        free.pop_back();
      }
    };
    for (const Item& item : items_) {
      if (item.role == Item::kWork) {
        hold_records_of(work_[item.index].stream);
        log_.steps.push_back(work_[item.index]);
        continue;
      }
      const Dependency& dependency = dependencies_[item.index];
      if (item.role == Item::kRecord) {
        unheld[dependency.from].push_back(item.index);
        continue;
      }
      hold_records_of(dependency.to);
      if (auto holder = holders.extract(item.index)) {
        Wait(dependency.to, holder.mapped());
        spare[dependency.from].push_back(holder.mapped());
      } else {
        std::erase(unheld[dependency.from], item.index);
        Wait(dependency.to, dependency.from);
      }
    }
  }

  const Capture& capture_;
  const std::map<std::string, GroupShape>& shapes_;
  std::map<std::string, uint64_t>& left_out_;
  RankLog log_;
  std::vector<Step> work_;
  std::vector<Kernel> spans_;  // of the calls
  std::vector<Item> items_;
  std::vector<Dependency> dependencies_;
  std::map<std::string, uint16_t> memberships_;
  std::map<std::string, uint32_t> streams_;  // of groups whose calls name none
  uint32_t next_stream_ = 0;
};

void NoteWhatIsMissing(std::span<const Capture> captures, History& history) {
  const auto any = [&](auto test) { return std::ranges::any_of(captures, test); };
  history.notes.emplace_back(
      any([](const Capture& one) { return !one.kernels.empty(); })
          ? "only kernels count as compute; waiting, idle time and memory copies are not replayed"
          : "the profile has no kernels, so the calls run back to back with no compute");
  if (any([](const Capture& one) { return !one.kernels.empty() && one.events.empty(); })) {
    history.notes.emplace_back(
        "the profile has no event tasks, so the waits between streams are taken from their times");
  }
}

}  // namespace

absl::StatusOr<History> HistoryOfProfile(std::span<const Capture> captures) {
  History history = {.source = Source::kProfile};
  std::map<std::string, GroupShape> shapes;
  std::map<std::string, uint64_t> left_out;
  uint64_t inferred = 0;
  for (const Capture& capture : captures) {
    for (const auto& [key, group] : capture.groups) {
      if (shapes.contains(key)) continue;
      const GroupShape& shape = shapes[key] = ShapeOf(captures, key);
      inferred += shape.size > 0 && !shape.stated ? 1 : 0;
    }
  }
  for (const Capture& capture : captures) {
    if (!capture.rank && captures.size() > 1) {
      return Invalid(
          "{}: nothing gives its rank; keep profiler_info_RANK.json in each rank's folder",
          capture.file);
    }
    // A lone file is of the rank that its largest communicator shows.
    Rank rank = 0;
    Rank largest = 0;
    for (const auto& [key, group] : capture.groups) {
      if (group.position && shapes[key].size > largest)
        std::tie(rank, largest) = std::pair(*group.position, shapes[key].size);
    }
    HCCLSIM_ASSIGN_OR_RETURN(
        history.logs.emplace_back(),
        At(capture.file,
           RankBuilder(capture, shapes, left_out).Build(capture.rank.value_or(rank))));
    history.ranks = std::max(history.ranks, capture.world_size);
  }
  NoteWhatIsMissing(captures, history);
  if (inferred > 0) {
    history.notes.push_back(
        fmt::format("the profile does not state the size of {} communicator{}; each is the least "
                    "that its links allow",
                    inferred, inferred == 1 ? "" : "s"));
  }
  for (const auto& [why, calls] : left_out) {
    history.notes.push_back(
        fmt::format("left out: {} call{}, since {}", calls, calls == 1 ? "" : "s", why));
  }
  HCCLSIM_RETURN_IF_ERROR(JoinGroups(history));
  return history;
}

}  // namespace hcclsim::job_logs
