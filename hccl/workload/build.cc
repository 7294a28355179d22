#include "hccl/workload/build.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "hccl/workload/call_queue.h"
#include "hccl/workload/matching.h"
#include "hccl/workload/size.h"
#include "hccl/workload/streams.h"

namespace hcclsim {
namespace {

using Entry = Workload::Entry;

constexpr uint64_t kMostRankCalls = 100'000'000;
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
    streams_.Prepare();
    take_ = &take;
    max_tasks_ = max_tasks;
    CallQueue queue(workload_.comms(), *this);
    absl::Status status;
    streams_.Walk(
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
  struct Member {
    Address input = 0;
    Address output = 0;
    // While a batch is open.
    std::optional<Task> batch;  // its begin, once it has a transfer
    std::vector<Thread> workers;
    absl::flat_hash_map<std::pair<bool, Rank>, Thread> worker_of;
  };

  const Entry& EntryOf(const QueuedCall& call) const { return streams_.EntryOf(call); }
  Thread ThreadOf(const QueuedCall& work) const { return streams_.ThreadOf(work); }
  void Before(const QueuedCall& work) { streams_.Before(work); }
  void After(const QueuedCall& work) {
    streams_.After(work);
    ++issued_;
  }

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

  void IssueLocal(const QueuedCall& work) override {
    if (work.stream == internal::kHostStream) return;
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
    const internal::Bucket* const bucket = streams_.BucketOf(calls[0]);
    for (const QueuedCall& member : by_position) {
      Before(member);
      AddMember(call, ranks, member.rank, ThreadOf(member));
      const std::string& name = EntryOf(member).placement.name;
      if (bucket == nullptr) {
        if (!name.empty()) Note(member) = {.op = OpType::kInvalid, .name = name};
        continue;
      }
      const uint64_t bytes = call.members.back().input.bytes;
      Note(member) = {OpType::kAllReduce,
                      call.comm,
                      calls[0]->dtype,
                      calls[0]->count,
                      bytes,
                      bytes,
                      options_.zero_copy ? 0 : std::min(bytes, options_.build.buffsize),
                      bucket->names,
                      bucket->names.size() == 1
                          ? name
                          : fmt::format("{} to {}", bucket->names.front(), bucket->names.back())};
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
    note.name = EntryOf(call).placement.name;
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

  // It is an AllGather on that one rank, on a communicator apart from that of the batch itself.
  absl::Status CopyToItself(const QueuedCall& batch, const PeerTransfer& sent) {
    const auto [entry, added] = small_comms_.try_emplace({batch.comm, {batch.rank, batch.rank}});
    if (added) {
      entry->second = writer_.AddComm(
          {fmt::format("{} ({} to itself)", workload_.comms()[batch.comm].name, batch.rank),
           {batch.rank}});
    }
    Invocation call = {entry->second,
                       Claim({.op = OpType::kAllGather, .dtype = sent.dtype, .count = sent.count})};
    AddMember(call, 1, batch.rank,
              members_[{batch.comm, batch.rank}].worker_of.at({false, sent.peer}));
    return AtLine(
        batch,
        Append(call, internal::OptionsFor(OpType::kAllGather, "auto", options_.build), batch.line));
  }

  absl::Status IssueTransfer(Side sender, Side receiver) override {
    HCCLSIM_RETURN_IF_ERROR(EndSegmentIfFull());
    BeginBatch(sender.call);
    BeginBatch(receiver.call);
    const PeerTransfer& sent = sender.call.call->transfers[sender.transfer];
    if (sender.call.rank == receiver.call.rank) return CopyToItself(sender.call, sent);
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
  internal::WorkloadStreams streams_{workload_, buckets_, builder_};
  absl::flat_hash_map<std::pair<CommId, Rank>, Member> members_;
  absl::flat_hash_map<std::pair<CommId, std::vector<Rank>>, CommId> small_comms_;
  absl::flat_hash_map<Thread, uint64_t> calls_begun_;
  CallNotes notes_;
  std::vector<std::string> algorithms_;
  absl::flat_hash_set<std::string> refusals_;
  absl::flat_hash_map<std::tuple<CommId, OpType, uint64_t>,
                      std::vector<std::pair<Collective, BuildOptions>>>
      best_;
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
