#include "hccl/workload/build.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <deque>

#include "hccl/workload/call_queue.h"
#include "hccl/workload/matching.h"
#include "hccl/workload/size.h"

namespace hcclsim {
namespace {

using Entry = Workload::Entry;

constexpr uint64_t kMostRankCalls = 100'000'000;
constexpr uint32_t kHostStream = UINT16_MAX;
// Enough calls to hide the cost of a segment, and few enough to stay in cache.
constexpr uint64_t kRankCallsInSegment = 256;

class Lowering final : public WorkloadBuild, CallIssuer {
 public:
  Lowering(Workload workload, const Cluster& cluster, WorkloadOptions options)
      : workload_(std::move(workload)),
        options_(std::move(options)),
        builder_(cluster, options_.build.wqe_mode) {
    for (const Communicator& comm : workload_.comms()) writer_.AddComm(comm);
  }

  const Resources& resources() const override { return writer_.resources(); }
  const CallNotes& notes() const override { return notes_; }
  const Workload& workload() const override { return workload_; }
  std::string algorithms() const override {
    return algorithms_.empty() ? "none" : absl::StrJoin(algorithms_, ", ");
  }
  Resources TakeResources() override {
    Resources resources = std::move(builder_).Finish().resources;
    resources.ranks = workload_.ranks();  // The cluster may have more.
    return resources;
  }

  absl::StatusOr<std::vector<Finding>> MakeSegments(const std::function<void(SegmentPtr)>& take,
                                                    uint64_t max_tasks) override {
    HCCLSIM_RETURN_IF_ERROR(internal::CheckSize(workload_, builder_, options_, max_tasks));
    if (std::vector<Finding> mismatches = internal::FindMismatches(workload_);
        !mismatches.empty()) {
      return mismatches;
    }
    buckets_ = internal::FillBuckets(workload_);
    PrepareStreams();
    take_ = &take;
    max_tasks_ = max_tasks;
    CallQueue queue(workload_.comms(), *this);
    absl::Status status;
    Walk(
        [&](const QueuedCall& call) {
          if (!std::holds_alternative<StreamWait>(EntryOf(call).action)) queue.Submit(call);
        },
        [&] {
          status = queue.Advance();
          if (status.ok()) status = EndSegmentIfFull();
          return status.ok();
        });
    HCCLSIM_RETURN_IF_ERROR(status);
    HCCLSIM_RETURN_IF_ERROR(EndSegment());
    const std::optional<Finding> stuck = queue.Stuck();
    return stuck ? std::vector{*stuck} : std::vector<Finding>();
  }

 private:
  // One half of a StreamWait: the record on one stream, or the wait on the other.
  struct EventStep {
    uint64_t work_before = 0;  // on its stream
    Task task;
  };
  struct Lane {
    Thread thread = kNoId;
    uint64_t work = 0;  // calls, compute steps and marks
    uint64_t issued = 0;
    std::deque<EventStep> event_steps;
  };
  struct Member {
    Address input = 0;
    Address output = 0;
    std::optional<uint32_t> stream;  // of its latest call
    bool changes_stream = false;
    EventId latest_end = kNoId;
    // While a batch is open.
    std::optional<Task> batch;  // its begin, once it has a transfer
    std::vector<Thread> workers;
    absl::flat_hash_map<std::pair<bool, Rank>, Thread> worker_of;
  };
  // QueuedCall::tag holds the entry's index, and then the event that the work waits for or records.
  const Entry& EntryOf(const QueuedCall& call) const { return workload_.entries()[call.tag[0]]; }
  static EventId EventOf(const QueuedCall& call) { return static_cast<EventId>(call.tag[1]); }

  absl::Status EndSegment() {
    issued_ = 0;
    SegmentPtr segment = writer_.TakeSegment();
    tasks_ += segment->tasks.size();
    HCCLSIM_RETURN_IF_ERROR(internal::CheckTasksMade(tasks_, max_tasks_));
    (*take_)(std::move(segment));
    return absl::OkStatus();
  }

  absl::Status EndSegmentIfFull() {
    return issued_ >= kRankCallsInSegment && open_batches_ == 0 ? EndSegment() : absl::OkStatus();
  }

  bool HasHost() const {
    return workload_.settings().launch > 0 ||
           std::ranges::any_of(workload_.entries(), [](const Entry& entry) {
             const auto* compute = std::get_if<Compute>(&entry.action);
             return entry.placement.launch > 0 || (compute != nullptr && compute->on_host);
           });
  }

  // Visits every rank's work in the order made, and calls `go_on` after each entry. Events count
  // from 0.
  void Walk(const std::function<void(const QueuedCall&)>& visit,
            const std::function<bool()>& go_on) {
    const bool has_host = HasHost();
    uint64_t events = 0;
    for (uint64_t round = 0; round < workload_.settings().repeat; ++round) {
      absl::flat_hash_map<std::pair<CommId, Rank>, uint32_t> collectives;
      for (size_t index = 0; index < workload_.entries().size(); ++index) {
        const Entry& entry = workload_.entries()[index];
        const Placement& placement = entry.placement;
        const auto* compute = std::get_if<Compute>(&entry.action);
        for (const Rank rank : workload_.RanksOf(entry)) {
          QueuedCall work = {rank,
                             placement.stream,
                             std::get_if<RankCall>(&entry.action),
                             placement.comm,
                             workload_.PositionOf(placement.comm, rank),
                             placement.line,
                             {index, kNoId}};
          if (work.call != nullptr && !IsPointToPoint(work.call->op) && !buckets_.of_call.empty()) {
            if (const auto bucket =
                    buckets_.of_call.find({work.comm, collectives[{work.comm, rank}]++});
                bucket != buckets_.of_call.end()) {
              if (bucket->second == nullptr) continue;
              work.call = &bucket->second->fused;
              bucket_of_[work.call] = bucket->second.get();
            }
          }
          if (const auto* wait = std::get_if<StreamWait>(&entry.action)) {
            if (wait->stream == work.stream) continue;
            work.tag[1] = events++;
            visit({.rank = rank, .stream = wait->stream, .tag = work.tag});
          } else if (compute != nullptr && compute->on_host) {
            work.stream = kHostStream;
          } else if (has_host && (work.call != nullptr || compute != nullptr)) {
            work.tag[1] = events++;
          }
          visit(work);
        }
        if (!go_on()) return;
      }
    }
  }

  // A host never waits for its device, so all of its steps go into the first segment.
  void AppendHostStep(const QueuedCall& work, StreamId& host) {
    const Entry& entry = EntryOf(work);
    if (host == kNoId) {
      host = writer_.AddStream(work.rank, kHostStream, StreamRole::kHost);
      writer_.Close(host);
    }
    const bool launches = EventOf(work) != kNoId;
    const Activity step =
        launches ? Activity{"launch", entry.placement.launch.value_or(workload_.settings().launch)}
                 : Activity{entry.placement.name, std::get<Compute>(entry.action).time};
    writer_.Append(host, writer_.ActivityTask(Kind::kCompute, step));
    if (launches)
      writer_.Append(host, ScheduleWriter::EventTask(Kind::kEventRecord, EventOf(work)));
  }

  void PrepareStreams() {
    std::vector<StreamId> hosts(workload_.ranks(), kNoId);
    std::vector<std::pair<Rank, uint32_t>> in_order_of_use;
    const auto prepare = [&](const QueuedCall& work) {
      const Entry& entry = EntryOf(work);
      const bool has_event = EventOf(work) != kNoId;
      const bool is_wait = std::holds_alternative<StreamWait>(entry.action);
      if (has_event && EventOf(work) == resources().events) writer_.AddEvent();
      if (work.stream == kHostStream || (has_event && !is_wait)) {
        AppendHostStep(work, hosts[work.rank]);
      }
      if (work.stream == kHostStream) return;
      Lane& lane = lanes_[{work.rank, work.stream}];
      if (lane.thread == kNoId) {
        lane.thread = builder_.UserThread(work.rank, work.stream);
        in_order_of_use.emplace_back(work.rank, work.stream);
      }
      if (is_wait) {
        const Kind kind =
            work.stream == entry.placement.stream ? Kind::kEventWait : Kind::kEventRecord;
        return lane.event_steps.push_back(
            {lane.work, ScheduleWriter::EventTask(kind, EventOf(work))});
      }
      ++lane.work;
      if (work.call == nullptr) return;
      Member& member = members_[{work.comm, work.rank}];
      member.changes_stream |=
          std::exchange(member.stream, work.stream).value_or(work.stream) != work.stream;
    };
    Walk(prepare, [] { return true; });
    for (const auto& place : in_order_of_use) AppendEventSteps(lanes_.at(place));
  }

  // These follow the stream's work at once, however much later the workload lists them. The engine
  // can pass a stream that waits, but holds every later segment for one that has run out of tasks.
  void AppendEventSteps(Lane& lane) {
    for (; !lane.event_steps.empty() && lane.event_steps.front().work_before == lane.issued;
         lane.event_steps.pop_front()) {
      const Task task = lane.event_steps.front().task;
      writer_.Append(lane.thread, task);
      if (half_appended_.insert(task.operand).second) continue;
      half_appended_.erase(task.operand);
      writer_.CloseEvent(task.operand);
    }
    if (lane.issued == lane.work) writer_.Close(lane.thread);
  }

  Thread ThreadOf(const QueuedCall& work) const {
    return lanes_.at({work.rank, work.stream}).thread;
  }

  // Makes the stream wait for its host, and for the communicator's call before.
  void Before(const QueuedCall& work) {
    const auto wait = [&](EventId event) {
      if (event != kNoId) {
        writer_.Append(ThreadOf(work), ScheduleWriter::EventTask(Kind::kEventWait, event));
      }
    };
    if (work.call != nullptr) {
      Member& member = members_[{work.comm, work.rank}];
      if (std::exchange(member.stream, work.stream) != work.stream) wait(member.latest_end);
    }
    wait(EventOf(work));
    if (EventOf(work) != kNoId) writer_.CloseEvent(EventOf(work));
  }

  void After(const QueuedCall& work) {
    Lane& lane = lanes_[{work.rank, work.stream}];
    if (Member* member = work.call != nullptr ? &members_[{work.comm, work.rank}] : nullptr;
        member != nullptr && member->changes_stream) {
      if (member->latest_end != kNoId) writer_.CloseEvent(member->latest_end);
      member->latest_end = writer_.AddEvent();
      writer_.Append(lane.thread,
                     ScheduleWriter::EventTask(Kind::kEventRecord, member->latest_end));
    }
    ++lane.issued;
    AppendEventSteps(lane);
    ++issued_;
  }

  void IssueLocal(const QueuedCall& work) override {
    if (work.stream == kHostStream) return;
    const auto& [action, placement] = EntryOf(work);
    Before(work);
    if (const auto* compute = std::get_if<Compute>(&action)) {
      writer_.Append(
          ThreadOf(work),
          writer_.ActivityTask(Kind::kCompute, {placement.name.empty() ? "compute" : placement.name,
                                                compute->time}));
    } else if (const auto* mark = std::get_if<Mark>(&action)) {
      writer_.Append(ThreadOf(work),
                     writer_.ActivityTask(
                         Kind::kMark, {mark->ends_step ? std::string(kStepMark)
                                                       : std::string(kUserMark) + placement.name}));
    }
    After(work);
  }

  // The calls of a communicator run one after another, so they share a pair of buffers.
  void AddMember(Invocation& call, Rank ranks, Rank rank, Thread thread) {
    const Collective& collective = *call.collective;
    const auto position = static_cast<Rank>(call.members.size());
    Member& member = members_[{call.comm, rank}];
    if (member.input == 0) {
      const std::string suffix = call.comm == 0 ? "" : std::to_string(call.comm);
      member.input = writer_.AddBuffer(rank, "input" + suffix, 0, /*user=*/true);
      member.output = writer_.AddBuffer(rank, "output" + suffix, 0, /*user=*/true);
    }
    Range input = {member.input, InputBytes(collective, ranks, position)};
    Range output = {member.output, OutputBytes(collective, ranks, position)};
    if (Aliased(collective)) {
      const Aliasing aliasing = AliasingOf(collective, ranks, position);
      input.address = member.output + aliasing.input_offset;
      output.address += aliasing.output_offset;
    }
    for (const Range range : {input, output}) {
      writer_.GrowBuffer(BufferOf(range.address), OffsetOf(range.address) + range.bytes);
    }
    call.members.push_back({rank, thread, input, output});
  }

  std::shared_ptr<const Collective> Claim(Collective collective) const {
    collective.zero_copy = options_.zero_copy;
    collective.deterministic = options_.deterministic;
    return std::make_shared<const Collective>(std::move(collective));
  }

  // Each distinct call of a communicator is searched once.
  absl::StatusOr<BuildOptions> BestFor(const Invocation& call, const BuildOptions& options) {
    const Collective& collective = *call.collective;
    auto& searched = best_[{call.comm, collective.op, collective.count}];
    for (const auto& [known, best] : searched) {
      if (known == collective) return best;
    }
    HCCLSIM_ASSIGN_OR_RETURN(
        BuildOptions best,
        options_.find_best(workload_.comms()[call.comm].members, collective, options));
    return searched.emplace_back(collective, std::move(best)).second;
  }

  // The algorithm that the members' lines name; empty if none does.
  absl::StatusOr<std::string_view> OwnAlgorithmOf(std::span<const QueuedCall> by_position) const {
    const Placement* named = nullptr;
    for (const QueuedCall& member : by_position) {
      const Placement& placement = EntryOf(member).placement;
      if (placement.algorithm.empty()) continue;
      if (named != nullptr && !SameName(named->algorithm, placement.algorithm)) {
        return Invalid("algo is {} for rank {}, and {} for another rank of that call; name one",
                       Quoted(placement.algorithm), member.rank, Quoted(named->algorithm));
      }
      named = &placement;
    }
    return named == nullptr ? std::string_view() : named->algorithm;
  }

  absl::Status Append(const Invocation& call, BuildOptions options, uint32_t line) {
    if (options_.find_best && SameName(options.algorithm, "best")) {
      HCCLSIM_ASSIGN_OR_RETURN(options, BestFor(call, options));
    }
    HCCLSIM_ASSIGN_OR_RETURN(const Choice choice, AppendCollective(builder_, call, options));
    if (options_.warn && !choice.refusal.empty() && refusals_.insert(choice.refusal).second) {
      options_.warn(line == 0 ? choice.refusal : fmt::format("line {}: {}", line, choice.refusal));
    }
    if (std::ranges::find(algorithms_, choice.name) == algorithms_.end()) {
      algorithms_.push_back(choice.name);
    }
    for (const Invocation::Member& member : call.members) ++calls_begun_[member.thread];
    return absl::OkStatus();
  }

  static absl::Status AtLine(const QueuedCall& call, const absl::Status& status) {
    return call.line == 0 || status.ok() ? status : At(fmt::format("line {}", call.line), status);
  }

  absl::Status IssueCollective(std::span<const QueuedCall> by_position) override {
    HCCLSIM_RETURN_IF_ERROR(EndSegmentIfFull());
    const auto ranks = static_cast<Rank>(by_position.size());
    std::vector<const RankCall*> calls;
    for (const QueuedCall& member : by_position) calls.push_back(member.call);
    Invocation call = {by_position[0].comm, Claim(AgreedCollective(calls))};
    HCCLSIM_RETURN_IF_ERROR(AtLine(by_position[0], Validate(*call.collective, ranks)));
    const auto bucket = bucket_of_.find(calls[0]);
    for (const QueuedCall& member : by_position) {
      Before(member);
      AddMember(call, ranks, member.rank, ThreadOf(member));
      if (bucket == bucket_of_.end()) continue;
      const uint64_t bytes = call.members.back().input.bytes;
      Note(member) = {OpType::kAllReduce,
                      call.comm,
                      calls[0]->dtype,
                      calls[0]->count,
                      bytes,
                      bytes,
                      options_.zero_copy ? 0 : std::min(bytes, options_.build.buffsize),
                      bucket->second->names};
    }
    const absl::StatusOr<std::string_view> own = OwnAlgorithmOf(by_position);
    HCCLSIM_RETURN_IF_ERROR(AtLine(by_position[0], own.status()));
    HCCLSIM_RETURN_IF_ERROR(
        AtLine(by_position[0],
               Append(call, internal::OptionsFor(call.collective->op, *own, options_.build),
                      by_position[0].line)));
    for (const QueuedCall& member : by_position) After(member);
    return absl::OkStatus();
  }

  // For the next call to begin on the stream.
  CallNote& Note(const QueuedCall& call) {
    return notes_[{ThreadOf(call), calls_begun_[ThreadOf(call)]}];
  }

  // A batch runs the transfers with each peer, in each direction, on a worker of their own.
  void OpenTransfers(const QueuedCall& call) override {
    Before(call);
    const std::vector<PeerTransfer>& transfers = call.call->transfers;
    CallNote& note = Note(call) = {call.call->op, call.comm, transfers[0].dtype};
    for (const PeerTransfer& transfer : transfers) {
      note.count += transfer.count;
      (transfer.receives ? note.output_bytes : note.input_bytes) +=
          transfer.count * SizeOf(transfer.dtype);
    }
    if (transfers.size() == 1) return;
    Member& member = members_[{call.comm, call.rank}];
    for (const PeerTransfer& transfer : transfers) {
      const auto [entry, added] = member.worker_of.try_emplace({transfer.receives, transfer.peer});
      if (added) {
        entry->second = member.workers.emplace_back(
            builder_.Worker(call.comm, call.rank, static_cast<uint32_t>(member.workers.size())));
      }
      if (call.call->op == OpType::kBatchSendRecv) {
        note.fused.push_back(
            fmt::format("{}_{}", transfer.receives ? "recv_from" : "send_to", transfer.peer));
      }
    }
  }

  // No segment ends within a batch, so a batch that only waits for its peers has not begun yet.
  void BeginBatch(const QueuedCall& call) {
    Member& member = members_[{call.comm, call.rank}];
    if (call.call->transfers.size() == 1 || member.batch) return;
    member.batch = writer_.CallTask(Kind::kCallBegin,
                                    {.comm = CommOf(call.comm, {call.rank}), .algorithm = "batch"});
    writer_.SetMode(options_.build.mode.value_or(ExpansionMode::kHost));
    writer_.Append(ThreadOf(call), *member.batch);
    ++calls_begun_[ThreadOf(call)];
    builder_.Fork(ThreadOf(call), member.workers);
    ++open_batches_;
  }

  void CloseTransfers(const QueuedCall& call) override {
    if (call.call->transfers.size() > 1) {
      Member& member = members_[{call.comm, call.rank}];
      builder_.Join(ThreadOf(call), std::exchange(member.workers, {}));
      member.worker_of.clear();
      writer_.Append(ThreadOf(call),
                     {.kind = Kind::kCallEnd, .operand = member.batch.value().operand});
      member.batch.reset();
      --open_batches_;
    }
    After(call);
  }

  // Transfers are no collective of their communicator, so each runs on one of just its own ranks.
  CommId CommOf(CommId parent, const std::vector<Rank>& ranks) {
    const auto [entry, added] = small_comms_.try_emplace({parent, ranks});
    if (added) {
      entry->second = writer_.AddComm(
          {fmt::format("{} ({})", workload_.comms()[parent].name, absl::StrJoin(ranks, " to ")),
           ranks});
    }
    return entry->second;
  }

  absl::Status IssueTransfer(Side sender, Side receiver) override {
    HCCLSIM_RETURN_IF_ERROR(EndSegmentIfFull());
    BeginBatch(sender.call);
    BeginBatch(receiver.call);
    const PeerTransfer& sent = sender.call.call->transfers[sender.transfer];
    Invocation call = {
        CommOf(sender.call.comm, {sender.call.rank, receiver.call.rank}),
        Claim({.op = OpType::kSend, .dtype = sent.dtype, .counts = {0, sent.count, 0, 0}})};
    for (const auto& [side, index] : {sender, receiver}) {
      const std::vector<PeerTransfer>& transfers = side.call->transfers;
      AddMember(call, 2, side.rank,
                transfers.size() == 1 ? ThreadOf(side)
                                      : members_[{side.comm, side.rank}].worker_of.at(
                                            {transfers[index].receives, transfers[index].peer}));
    }
    // A pair takes only as much staging memory as it can use.
    BuildOptions options = internal::OptionsFor(OpType::kSend, "", options_.build);
    options.buffsize =
        std::min(options.buffsize, (sent.count * SizeOf(sent.dtype) / 128 + 1) * 256);
    return AtLine(sender.call, Append(call, std::move(options), sender.call.line));
  }

  const Workload workload_;
  const WorkloadOptions options_;
  ScheduleBuilder builder_;
  ScheduleWriter& writer_ = builder_.writer();
  internal::Buckets buckets_;
  absl::flat_hash_map<const RankCall*, const internal::Bucket*> bucket_of_;
  absl::flat_hash_map<std::pair<Rank, uint32_t>, Lane> lanes_;
  absl::flat_hash_map<std::pair<CommId, Rank>, Member> members_;
  absl::flat_hash_map<std::pair<CommId, std::vector<Rank>>, CommId> small_comms_;
  absl::flat_hash_map<Thread, uint64_t> calls_begun_;
  CallNotes notes_;
  std::vector<std::string> algorithms_;
  absl::flat_hash_set<std::string> refusals_;
  absl::flat_hash_map<std::tuple<CommId, OpType, uint64_t>,
                      std::vector<std::pair<Collective, BuildOptions>>>
      best_;
  absl::flat_hash_set<EventId> half_appended_;  // events of which one EventStep is still to come
  const std::function<void(SegmentPtr)>* take_ = nullptr;
  uint64_t max_tasks_ = 0;
  uint64_t tasks_ = 0;
  uint64_t issued_ = 0;  // since the last segment
  uint64_t open_batches_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<WorkloadBuild>> WorkloadBuild::Create(
    Workload workload, const Cluster& cluster, const WorkloadOptions& options) {
  if (cluster.ranks() < workload.ranks()) {
    return Invalid("the workload has {} ranks and the cluster {}; use a larger cluster",
                   workload.ranks(), cluster.ranks());
  }
  uint64_t rank_calls = 0;
  for (const Entry& entry : workload.entries()) rank_calls += workload.RanksOf(entry).size();
  const uint64_t repeat = workload.settings().repeat;
  if (repeat == 0 || rank_calls > kMostRankCalls / repeat) {
    return Invalid(
        "the ranks make {} calls in all, {} times; use 1 or more times, and at most {} calls",
        rank_calls, repeat, kMostRankCalls);
  }
  return std::make_unique<Lowering>(std::move(workload), cluster, options);
}

absl::StatusOr<BuiltWorkload> BuildWorkload(Workload workload, const Cluster& cluster,
                                            const WorkloadOptions& options) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::unique_ptr<WorkloadBuild> build,
                           WorkloadBuild::Create(std::move(workload), cluster, options));
  BuiltWorkload built;
  HCCLSIM_ASSIGN_OR_RETURN(
      built.findings,
      build->MakeSegments(
          [&](SegmentPtr segment) { built.schedule.segments.push_back(std::move(segment)); },
          options.build.max_tasks));
  built.schedule.resources = build->TakeResources();
  built.notes = build->notes();
  return built;
}

}  // namespace hcclsim
