#include "simulator/runtime/ccu/task_writer.h"

#include "simulator/runtime/ccu/reduction.h"

namespace hcclsim::ccu {
namespace {

// Clear of the numbers of the builder's notifies and queues, which count from 0.
constexpr uint32_t kFirstNumber = 1'000'000;
// A stream's number has 16 bits.
constexpr uint64_t kMostMovesInFlight = 16384;

}  // namespace

uint64_t TaskWriter::MostStreams() const {
  uint64_t most = 0;
  for (const auto& [rank, state] : ranks_) most = std::max<uint64_t>(most, state.streams);
  return most;
}

void TaskWriter::Append(Thread thread, SiteId site, Task task) {
  host_.SetSite(thread, site);
  writer().Append(thread, task);
  ++tasks_;
}

Thread TaskWriter::NewThread(Rank rank, std::string label) {
  ++ranks_[rank].streams;
  const Thread thread = host_.NewThread(rank);
  writer().Label(Labelled::kStream, thread, std::move(label));
  return thread;
}

Sequencer TaskWriter::NewSequencer(Rank rank, std::string label) {
  return {rank, NewThread(rank, std::move(label))};
}

Address TaskWriter::NewBuffer(Rank rank, std::string_view family, std::string label,
                              uint64_t bytes) {
  const Address base = writer().AddBuffer(
      rank, fmt::format("{}{}", family, ranks_[rank].buffers[family]++), bytes, /*user=*/false);
  writer().Label(Labelled::kBuffer, BufferOf(base), std::move(label));
  return base;
}

void TaskWriter::RecordEvent(Thread thread, SiteId site, EventId event) {
  Append(thread, site, ScheduleWriter::EventTask(Kind::kEventRecord, event));
}

void TaskWriter::WaitForEvent(Thread thread, SiteId site, EventId event) {
  Append(thread, site, ScheduleWriter::EventTask(Kind::kEventWait, event));
}

void TaskWriter::Order(Thread from, Thread to, SiteId site) {
  const EventId event = host_.NewEvent();
  RecordEvent(from, site, event);
  WaitForEvent(to, site, event);
}

void TaskWriter::Spend(Thread thread, SiteId site, std::string activity, Picoseconds time) {
  if (time <= 0) return;
  Append(thread, site, writer().ActivityTask(Kind::kCompute, {std::move(activity), time}));
}

void TaskWriter::Access(Thread thread, SiteId site, Kind kind, Range range) {
  if (range.bytes > 0) Append(thread, site, writer().AccessTask(kind, range));
}

TaskWriter::Signal& TaskWriter::SignalOf(const Shared& shared, uint32_t offset) {
  if (shared.room == 0) offset = 0;
  Signal& signal = signals_[{shared.bank, shared.index + offset}];
  if (signal.notify == kNoId) {
    signal.notify = writer().AddNotify(shared.rank, kFirstNumber + ranks_[shared.rank].notifies++);
    writer().Label(Labelled::kNotify, signal.notify, shared.NameAt(offset));
  }
  return signal;
}

void TaskWriter::Record(Thread thread, SiteId site, const Shared& shared, uint32_t offset,
                        uint16_t mask) {
  if (mask == 0) return;
  Signal& signal = SignalOf(shared, offset);
  signal.bits |= mask;
  Append(thread, site, writer().CountTask(Kind::kPostBits, {signal.notify, mask}));
}

bool TaskWriter::Wait(Sequencer& sequencer, SiteId site, const Shared& shared, uint32_t offset,
                      uint16_t mask) {
  if (mask == 0) return true;
  Signal& signal = SignalOf(shared, offset);
  if (!sequencer.waiting) {
    Append(sequencer.thread, site, writer().CountTask(Kind::kWaitBits, {signal.notify, mask}));
  }
  sequencer.waiting = (signal.bits & mask) != mask;
  if (sequencer.waiting) return false;
  signal.bits &= static_cast<uint16_t>(~mask);
  std::erase_if(signal.moves, [&](const Move& move) {
    if ((move.mask & mask) == 0) return false;
    sequencer.idle.push_back(move.mover);
    --ranks_[sequencer.rank].moves_in_flight;
    if (move.counted_in != nullptr) --*move.counted_in;
    return true;
  });
  return true;
}

Mover TaskWriter::TakeMover(Sequencer& sequencer, const Channel* channel) {
  const uint64_t route =
      channel == nullptr ? 0 : 2 * (uint64_t{channel->peer} + 1) + (channel->over_switch ? 1 : 0);
  if (const auto idle = std::ranges::find(sequencer.idle, route, &Mover::route);
      idle != sequencer.idle.end()) {
    const Mover mover = *idle;
    sequencer.idle.erase(idle);
    return mover;
  }
  Mover mover{
      NewThread(sequencer.rank,
                "a move of the CCU, which runs beside its kernel until its event is awaited"),
      kNoId, route};
  if (channel != nullptr) {
    mover.queue = writer().AddQueue({sequencer.rank, kFirstNumber + ranks_[sequencer.rank].streams,
                                     channel->peer, Transport::kUb, channel->over_switch});
  }
  return mover;
}

void TaskWriter::AppendMove(const Mover& mover, const Step& step, const Pass& pass) {
  const Address dst = pass.Of(step.dst);
  const Address src = pass.Of(step.sources[0]);
  const uint64_t bytes = step.bytes * pass.slices;
  const Reduction reduction =
      step.reduction.value_or(Reduction{DataType::kInvalid, ReduceOp::kInvalid});
  if (step.channel == nullptr) {
    const hcclsim::Move move{src, dst, bytes, writer().ChannelBetween(src, dst, Transport::kSdma)};
    return Append(mover.thread, step.site,
                  step.reduction
                      ? writer().LocalReduceTask(move, dst, reduction.dtype, reduction.op)
                      : writer().MoveTask(Kind::kLocalCopy, move));
  }
  const Kind kind = step.reduction ? (step.reads ? Kind::kReadReduce : Kind::kWriteReduce)
                                   : (step.reads ? Kind::kRead : Kind::kWrite);
  const ChannelId channel =
      writer().ChannelBetween(src, dst, Transport::kUb, step.channel->over_switch);
  const Task request =
      writer().MoveTask(kind, {src, dst, bytes, channel}, reduction.dtype, reduction.op);
  Append(mover.thread, step.site,
         writer().DoorbellTask(Kind::kUbSend, mover.queue, {&request, 1}, /*complete=*/true));
}

void TaskWriter::AppendBufferReduce(Thread thread, const Step& step, const Pass& pass) {
  const Address dst = pass.Of(step.dst);
  const uint64_t bytes = step.bytes * pass.slices;
  const Reduction reduction = *step.reduction;
  std::vector<Address> operands;
  operands.reserve(step.sources.size());
  for (const Place& source : step.sources) operands.push_back(pass.Of(source));
  const auto append = [&] {
    const ChannelId channel = writer().ChannelBetween(dst, dst, Transport::kSdma);
    for (const Address src : std::span(operands).subspan(1)) {
      Append(
          thread, step.site,
          writer().LocalReduceTask({src, dst, bytes, channel}, dst, reduction.dtype, reduction.op));
    }
    Access(thread, step.site, Kind::kHostWrite,
           {dst + bytes, (step.result_bytes - step.bytes) * pass.slices});
  };
  if (!NeedsFp32Sum(reduction.dtype, step.result_type, reduction.op)) return append();
  host_.ComputeInstead(thread, append,
                       [this, operands, dst, bytes, reduction, result_type = step.result_type] {
                         std::vector<const std::byte*> memory(operands.size());
                         std::ranges::transform(operands, memory.begin(),
                                                [&](Address src) { return host_.BytesAt(src); });
                         if (host_.BytesAt(dst) == nullptr) return;
                         SumInFp32(reduction.dtype, memory, bytes / SizeOf(reduction.dtype),
                                   result_type, host_.BytesAt(dst));
                       });
}

absl::Status TaskWriter::Start(Sequencer& sequencer, const Step& step, const Pass& pass,
                               uint64_t& buffer_moves) {
  if (++ranks_[sequencer.rank].moves_in_flight > kMostMovesInFlight) {
    return Fault(FindingKind::kLimit,
                 "it starts a move while {} others have not been awaited, which is the most that "
                 "the simulator follows; wait for each move's event",
                 kMostMovesInFlight);
  }
  const Mover mover = TakeMover(sequencer, step.channel);
  Order(sequencer.thread, mover.thread, step.site);
  if (step.op == Op::kMove) {
    AppendMove(mover, step, pass);
  } else {
    AppendBufferReduce(mover.thread, step, pass);
  }
  Record(mover.thread, step.site, *step.signal, pass.event_offset, step.mask);
  const bool has_buffer = step.dst.is_buffer || step.sources[0].is_buffer;
  if (has_buffer) ++buffer_moves;
  SignalOf(*step.signal, pass.event_offset)
      .moves.push_back({mover, step.mask, has_buffer ? &buffer_moves : nullptr});
  return absl::OkStatus();
}

TaskWriter::Variable& TaskWriter::VariableOf(const Shared& shared) {
  Variable& variable = variables_[{shared.bank, shared.index}];
  if (variable.address == 0) {
    variable.address = NewBuffer(shared.rank, kVariableBuffer, shared.NameAt(0), sizeof(uint64_t));
  }
  return variable;
}

Value TaskWriter::Read(Thread thread, SiteId site, const Shared& shared) {
  const Variable& variable = VariableOf(shared);
  Access(thread, site, Kind::kHostRead, {variable.address, sizeof(uint64_t)});
  return variable.value;
}

void TaskWriter::Write(Thread thread, SiteId site, const Shared& shared, Value value) {
  Variable& variable = VariableOf(shared);
  Access(thread, site, Kind::kHostWrite, {variable.address, sizeof(uint64_t)});
  variable.value = value;
}

void TaskWriter::Send(const Sequencer& sequencer, SiteId site, const Shared& variable, Value value,
                      const Shared& signal, uint16_t mask) {
  const auto [entry, added] =
      senders_.try_emplace({VariableOf(variable).address, SignalOf(signal, 0).notify, mask});
  if (added) entry->second = NewThread(sequencer.rank, "a CCU variable on its way to a peer");
  const Thread sender = entry->second;
  Order(sequencer.thread, sender, site);
  Write(sender, site, variable, value);
  Record(sender, site, signal, 0, mask);
}

}  // namespace hcclsim::ccu
