#include "simulator/profile/tracker.h"

#include <algorithm>
#include <utility>

namespace hcclsim::profile {
namespace {

// The algorithms of a batch of sends and receives, and of the claim for one of its transfers.
constexpr std::string_view kBatch = "batch";
constexpr std::string_view kBatchItem = "batch item";

constexpr Nanoseconds Rounded(Picoseconds time) { return (time + 500) / 1000; }

void ReadClaim(const Call& call, Rank ranks, CallRecord& record) {
  const Collective& claim = *call.claim;
  record.op = claim.op;
  record.dtype = claim.dtype;
  record.in_place = Aliased(claim);
  record.count = claim.count;
  if (HasBlockCounts(claim.op)) record.count = claim.counts[call.position];
  if (!HasMatrix(claim.op)) return;
  uint64_t sent = 0;
  uint64_t received = 0;
  for (const PeerBlock& block : NonEmptySentBlocks(claim, ranks, call.position)) {
    sent += block.extent.bytes / SizeOf(claim.dtype);
  }
  for (const PeerBlock& block : NonEmptyReceivedBlocks(claim, ranks, call.position)) {
    received += block.extent.bytes / SizeOf(claim.dtype);
  }
  record.count = std::max(sent, received);
  if (claim.op == OpType::kSend || claim.op == OpType::kRecv) {
    record.op = sent >= received ? OpType::kSend : OpType::kRecv;
  }
}

}  // namespace

uint32_t CallTracker::Intern(const std::string& name) {
  const auto [entry, added] = name_ids_.try_emplace(name, names_.size());
  if (added) names_.push_back(name);
  return entry->second;
}

CallTracker::OpenCall* CallTracker::Find(Rank rank, uint64_t correlation) {
  const auto found = open_.find(CallKey(rank, correlation));
  return found == open_.end() ? nullptr : &found->second;
}

void CallTracker::Release(Rank rank, uint64_t correlation) {
  OpenCall* call = Find(rank, correlation);
  if (call == nullptr || --call->unfinished > 0) return;
  sink_.OnCall(call->record);
  open_.erase(CallKey(rank, correlation));
}

void CallTracker::Begin(const TaskSpan& span, StreamState& state, Interval time) {
  const Stream& stream = resources_.streams[span.stream];
  const uint64_t ordinal = state.calls++;
  if (state.depth++ > 0) return;
  const Call& call = span.segment->calls[span.task->operand];
  const OpenCall* waker = Find(stream.rank, state.correlation);
  state.owns_call = call.algorithm != kBatchItem &&
                    (waker == nullptr || (stream.role != StreamRole::kForked &&
                                          waker->record.op != OpType::kBatchSendRecv));
  if (!state.owns_call) return;
  RankState& rank = ranks_[stream.rank];
  state.correlation = rank.latest_call = ++rank.correlations;
  const Interval own_launch = {time.start, time.end + Rounded(span.alone)};
  CallRecord record = {.time = time,
                       .launch = state.launch.length() > 0 ? state.launch : own_launch,
                       .correlation = state.correlation,
                       .input_bytes = call.input.bytes,
                       .output_bytes = call.output.bytes,
                       .rank = stream.rank,
                       .stream = stream.number,
                       .comm = call.comm,
                       .algorithm = Intern(call.algorithm)};
  state.launch = {};
  if (call.algorithm == kBatch) record.op = OpType::kBatchSendRecv;
  if (call.claim != nullptr) {
    ReadClaim(call, static_cast<Rank>(resources_.comms[call.comm].members.size()), record);
  }
  if (notes_ != nullptr && notes_->contains({span.stream, ordinal})) {
    record.note = &notes_->at({span.stream, ordinal});
  }
  // A note with no operator only gives a name.
  if (record.note != nullptr && record.note->op != OpType::kInvalid) {
    const CallNote& note = *record.note;
    std::tie(record.op, record.comm, record.dtype, record.count, record.input_bytes,
             record.output_bytes) =
        std::tie(note.op, note.comm, note.dtype, note.count, note.input_bytes, note.output_bytes);
  }
  record.bytes = record.op == OpType::kBatchSendRecv
                     ? record.input_bytes + record.output_bytes
                     : std::max(record.input_bytes, record.output_bytes);
  if (record.op == OpType::kScatter) {
    record.bytes = record.output_bytes * resources_.comms[record.comm].members.size();
  }
  record.number = calls_made_[{stream.rank, record.comm}]++;
  open_[{stream.rank, record.correlation}].record = record;
  sink_.OnCallBegin(record);
}

void CallTracker::Step(const TaskSpan& span, StreamState& state, TaskRecord& record) {
  const Task task = *span.task;
  if (task.kind == Kind::kCallBegin) {
    Begin(span, state, record.time);
  } else if (task.kind == Kind::kCallEnd) {
    if (state.depth == 0) return;
    --state.depth;
    if (state.depth > 0 || !state.owns_call) return;
    Find(record.rank, state.correlation)->record.time.end = record.time.end;
    Release(record.rank, std::exchange(state.correlation, 0));
  } else if (task.kind == Kind::kEventRecord) {
    if (record.on_host && state.launch.length() > 0) {
      launches_[task.operand] = std::exchange(state.launch, {});
    }
    if (state.depth > 0 && state.owns_call) forks_[task.operand] = state.correlation;
  } else if (task.kind == Kind::kEventWait) {
    if (auto launch = launches_.extract(task.operand)) state.launch = launch.mapped();
    if (auto fork = forks_.extract(task.operand); fork && state.depth == 0) {
      state.correlation = fork.mapped();
    }
  } else if (task.kind == Kind::kCompute && record.on_host) {
    state.launch = record.time;
  } else if (task.kind == Kind::kCompute || task.kind == Kind::kMark) {
    record.name = Intern(span.segment->activities[task.operand].name);
    if (task.kind == Kind::kCompute) {
      record.launch = std::exchange(state.launch, {});
      record.correlation = ++ranks_[record.rank].correlations;
      ++state.tasks;
    }
    sink_.OnTask(record);
  }
}

void CallTracker::Signal(const TaskSpan& span, StreamState& state, TaskRecord& record) {
  const Task task = *span.task;
  const NotifyId id =
      IsCountTask(task.kind) ? span.segment->counts[task.operand].notify : task.operand;
  if (id >= senders_.size()) senders_.resize(resources_.notifies.size());
  record.notify = resources_.notifies[id].number;
  if (IsWait(task.kind)) {
    record.peer = senders_[id].rank;
    if (record.peer == record.rank && state.depth == 0) {
      state.correlation = senders_[id].correlation;
    }
  } else {
    record.peer = resources_.notifies[id].owner;
    senders_[id] = {record.rank, state.correlation};
  }
}

void CallTracker::OnSpan(const TaskSpan& span) {
  if (span.stream >= streams_.size()) streams_.resize(resources_.streams.size());
  ranks_.resize(resources_.ranks);
  const Stream& stream = resources_.streams[span.stream];
  StreamState& state = streams_[span.stream];
  const Task task = *span.task;
  TaskRecord record = {.time = {Rounded(span.start), Rounded(span.end)},
                       .span = span.id,
                       .signal = span.signal,
                       .number = state.tasks,
                       .rank = stream.rank,
                       .stream = stream.number,
                       .kind = task.kind,
                       .dtype = task.dtype,
                       .on_host = stream.role == StreamRole::kHost};
  if (!IsDescriptor(task.kind) && !IsRequest(task.kind)) return Step(span, state, record);

  if (IsMove(task.kind)) {
    const Move& move = span.segment->moves[task.operand];
    const Channel& channel = resources_.channels[move.channel];
    record.bytes = move.bytes;
    record.first_byte = Rounded(span.first_byte);
    record.link = span.link;
    record.reads = channel.from != stream.rank;
    record.peer = record.reads ? channel.from : channel.to;
  } else if (!IsDoorbell(task.kind)) {
    Signal(span, state, record);
  }
  record.correlation = state.correlation != 0 ? state.correlation : ranks_[stream.rank].latest_call;

  // A doorbell that waits for its queue is seen after its requests, and any other before them.
  bool counted = false;
  if (IsRequest(task.kind)) {
    record.queue = resources_.queues[span.queue].number;
    record.transport = resources_.queues[span.queue].transport;
    if (std::deque<Rung>& rung = rung_[span.queue]; !rung.empty()) {
      record.correlation = rung.front().correlation;
      record.number = rung.front().number;
      counted = true;
      if (--rung.front().requests == 0) rung.pop_front();
    }
  } else {
    ++state.tasks;
  }
  OpenCall* call = Find(stream.rank, record.correlation);
  if (call == nullptr) {
    record.correlation = 0;
  } else {
    // A forked stream sits in its first wait from long before the call.
    record.time.start = std::clamp(call->record.time.start, record.time.start, record.time.end);
    if (state.depth > 0 && state.owns_call && !IsRequest(task.kind)) {
      call->record.time.end = record.time.end;
    }
  }
  if (IsDoorbell(task.kind)) {
    const Doorbell& doorbell = span.segment->doorbells[task.operand];
    record.peer = resources_.queues[doorbell.queue].peer;
    record.transport = resources_.queues[doorbell.queue].transport;
    if (!task.complete && doorbell.requests > 0) {
      rung_[doorbell.queue].push_back({record.correlation, record.number, doorbell.requests});
      if (call != nullptr) call->unfinished += doorbell.requests;
    }
  }
  sink_.OnTask(record);
  if (counted) Release(stream.rank, record.correlation);
}

void CallTracker::Finish() {
  std::vector<CallRecord> calls;
  for (const auto& [key, call] : open_) calls.push_back(call.record);
  open_.clear();
  std::ranges::sort(calls, {},
                    [](const CallRecord& call) { return CallKey(call.rank, call.correlation); });
  for (const CallRecord& call : calls) sink_.OnCall(call);
}

}  // namespace hcclsim::profile
