// Turns the builder's primitives into tasks.
#include "hccl/builder/builder.h"

namespace hcclsim {
namespace {

// Notify indices of a communicator's first worker that no caller uses.
constexpr uint32_t kForkCounter = UINT32_MAX;
constexpr uint32_t kJoinCounter = UINT32_MAX - 1;

uint32_t AllBits(std::span<const Thread> workers) {
  return static_cast<uint32_t>((uint64_t{1} << workers.size()) - 1);
}

// Calls `emit` with pieces of at most `most` bytes. They stay aligned, and so hold whole elements.
template <typename Emit>
void ForEachPiece(Address dst, Address src, uint64_t bytes, uint64_t most, ChannelId channel,
                  Emit emit) {
  constexpr uint64_t kAlignment = 128;
  const uint64_t step = most >= kAlignment ? most / kAlignment * kAlignment : kAlignment;
  for (; bytes > most && bytes > step; dst += step, src += step, bytes -= step) {
    emit(Move{src, dst, step, channel});
  }
  if (bytes > 0) emit(Move{src, dst, bytes, channel});
}

}  // namespace

ChannelId ScheduleBuilder::LocalChannel(Thread thread) {
  const Rank rank = threads_[thread].rank;
  ChannelId& local = ranks_[rank].local;
  if (local == kNoId) local = writer_.AddChannel({rank, rank, Transport::kSdma});
  return local;
}

void ScheduleBuilder::LocalCopy(Thread thread, Address dst, Address src, uint64_t bytes) {
  ForEachPiece(dst, src, bytes, limits_.sdma_bytes, LocalChannel(thread), [&](const Move& move) {
    writer_.Append(thread, writer_.MoveTask(Kind::kLocalCopy, move));
  });
}

void ScheduleBuilder::LocalReduce(Thread thread, Address dst, Address src, uint64_t bytes,
                                  Reduction reduction) {
  const bool by_sdma =
      CanReduceInline(chip_, Transport::kSdma, reduction.dtype, reduction.op) &&
      OffsetOf(dst) % limits_.reduce_alignment == OffsetOf(src) % limits_.reduce_alignment;
  ForEachPiece(dst, src, bytes, limits_.sdma_bytes, LocalChannel(thread), [&](const Move& move) {
    writer_.Append(
        thread, by_sdma ? writer_.MoveTask(Kind::kSdmaReduce, move, reduction.dtype, reduction.op)
                        : writer_.LocalReduceTask(move, move.dst, reduction.dtype, reduction.op));
  });
}

void ScheduleBuilder::Fork(Thread thread, std::span<const Thread> workers) {
  for (const Thread worker : workers) {
    ThreadState& state = threads_[worker];
    if (state.start == kNoId) state.start = AddNotify(state.rank);
    writer_.Append(thread, ScheduleWriter::NotifyTask(Kind::kLocalRecord, state.start));
    writer_.Append(worker, ScheduleWriter::NotifyTask(Kind::kWait, state.start));
  }
}

void ScheduleBuilder::Join(Thread thread, std::span<const Thread> workers) {
  for (const Thread worker : workers) {
    ThreadState& state = threads_[worker];
    if (state.done == kNoId) state.done = AddNotify(state.rank);
    writer_.Append(worker, ScheduleWriter::NotifyTask(Kind::kLocalRecord, state.done));
    writer_.Append(thread, ScheduleWriter::NotifyTask(Kind::kWait, state.done));
  }
}

void ScheduleBuilder::ForkByCount(Thread thread, std::span<const Thread> workers) {
  const NotifyId counter = RareNotify(true, workers[0], kForkCounter, threads_[thread].rank);
  writer_.Append(thread, writer_.CountTask(Kind::kPostValue, {counter, AllBits(workers)}));
  for (uint32_t bit = 0; bit < workers.size(); ++bit) {
    writer_.Append(workers[bit], writer_.CountTask(Kind::kWaitBits, {counter, 1U << bit}));
  }
}

void ScheduleBuilder::JoinByCount(Thread thread, std::span<const Thread> workers) {
  const NotifyId counter = RareNotify(true, workers[0], kJoinCounter, threads_[thread].rank);
  for (uint32_t bit = 0; bit < workers.size(); ++bit) {
    writer_.Append(workers[bit], writer_.CountTask(Kind::kPostBits, {counter, 1U << bit}));
  }
  writer_.Append(thread, writer_.CountTask(Kind::kWaitValue, {counter, AllBits(workers)}));
}

void ScheduleBuilder::RecordOnThread(Thread thread, Thread target, uint32_t index) {
  writer_.Append(
      thread, ScheduleWriter::NotifyTask(Kind::kLocalRecord,
                                         RareNotify(true, target, index, threads_[target].rank)));
}

void ScheduleBuilder::WaitOnThread(Thread thread, uint32_t index) {
  writer_.Append(thread, ScheduleWriter::NotifyTask(
                             Kind::kWait, RareNotify(true, thread, index, threads_[thread].rank)));
}

inline NotifyId ScheduleBuilder::NotifyOf(uint32_t id, uint32_t index) {
  End& end = ends_[id];
  if (index >= end.notifies.size()) return RareNotify(false, id, index, end.rank);
  if (end.notifies[index] == kNoId) end.notifies[index] = AddNotify(end.rank);
  return end.notifies[index];
}

[[gnu::noinline]] void ScheduleBuilder::Ring(Thread thread, uint32_t id,
                                             std::span<const Task> requests, bool complete) {
  End& end = ends_[id];
  if (end.queue == kNoId) {
    end.queue = writer_.AddQueue(
        {end.rank, ranks_[end.rank].queues++, ends_[id ^ 1].rank, end.transport, end.over_switch});
  }
  Kind kind = end.transport == Transport::kRdma ? Kind::kRdmaSend : Kind::kUbSend;
  if (kind == Kind::kUbSend && !requests.empty()) {
    if (wqe_mode_ == WqeMode::kDwqe) kind = Kind::kUbDirectSend;
    if (wqe_mode_ == WqeMode::kWriteValue) kind = Kind::kWriteValue;
  }
  writer_.Append(thread, writer_.DoorbellTask(kind, end.queue, requests, complete));
}

void ScheduleBuilder::Carry(Thread thread, ChannelHandle channel, Direction direction,
                            const Transfer& transfer) {
  const bool writes = direction == Direction::kWrite;
  const uint32_t source_end = writes ? channel.end : channel.end ^ 1;
  End& source = ends_[source_end];
  const Transport transport = source.transport;
  if (source.outgoing == kNoId) {
    source.outgoing = writer_.AddChannel(
        {source.rank, ends_[source_end ^ 1].rank, transport, source.over_switch});
  }
  const Reduction reduction =
      transfer.reduction.value_or(Reduction{DataType::kInvalid, ReduceOp::kInvalid});
  Kind kind = transfer.reduction ? Kind::kSdmaReduce : Kind::kP2pMemcpy;
  if (transport != Transport::kSdma) {
    kind = transfer.reduction ? (writes ? Kind::kWriteReduce : Kind::kReadReduce)
                              : (writes ? Kind::kWrite : Kind::kRead);
  }
  ForEachPiece(transfer.dst, transfer.src, transfer.bytes, limits_.TransferBytes(transport),
               source.outgoing, [&](const Move& move) {
                 const Task task = writer_.MoveTask(kind, move, reduction.dtype, reduction.op);
                 if (transport == Transport::kSdma) {
                   writer_.Append(thread, task);
                 } else {
                   Ring(thread, channel.end, {&task, 1}, transport == Transport::kUb);
                 }
               });
}

void ScheduleBuilder::Record(Thread thread, ChannelHandle channel, uint32_t remote_index) {
  const NotifyId notify = NotifyOf(channel.end ^ 1, remote_index);
  if (ends_[channel.end].transport == Transport::kSdma) {
    writer_.Append(thread, ScheduleWriter::NotifyTask(Kind::kRemoteRecord, notify));
  } else {
    const Task request = ScheduleWriter::NotifyTask(Kind::kNotify, notify);
    Ring(thread, channel.end, {&request, 1}, false);
  }
}

void ScheduleBuilder::Wait(Thread thread, ChannelHandle channel, uint32_t local_index) {
  writer_.Append(thread,
                 ScheduleWriter::NotifyTask(Kind::kWait, NotifyOf(channel.end, local_index)));
}

void ScheduleBuilder::Drain(Thread thread, ChannelHandle channel) {
  if (ends_[channel.end].queue != kNoId) Ring(thread, channel.end, {}, true);
}

bool ScheduleBuilder::ReceiverPulls(Transport transport, ExpansionMode mode) const {
  if (transport != Transport::kSdma || chip_ == Chip::kIdeal) return false;
  return chip_ != Chip::k950 || mode == ExpansionMode::kAiv;
}

inline ScheduleBuilder::Protocol ScheduleBuilder::ProtocolOf(const Message& message) const {
  const Transport transport = ends_[message.channel.end].transport;
  if (ReceiverPulls(transport, mode_)) {
    // A3's rings and meshes signal twice, as the vector cores do: aligned_all_gather_double_ring.cc
    // and alltoallv_direct_fullmesh.cc in HCOMM.
    const bool signals_twice = mode_ == ExpansionMode::kAiv || chip_ == Chip::kA3;
    return signals_twice ? Protocol::kVectorPull : Protocol::kPull;
  }
  return transport == Transport::kRdma ? Protocol::kRdma : Protocol::kWrite;
}

// Every wait below is for a record that its peer makes on an earlier line, so no mix of protocols
// and peers can deadlock.
//
//   write        ACK, write, DATA
//   RDMA         ACK, write, DATA, FIN_ACK
//   pull         ACK, DATA, read, ACK, DATA
//   vector pull       DATA, read, ACK
[[gnu::flatten]] void ScheduleBuilder::Exchange(Thread thread, const Message* send,
                                                const Message* receive) {
  using enum Protocol;
  const Protocol out = send != nullptr ? ProtocolOf(*send) : kWrite;
  const Protocol in = receive != nullptr ? ProtocolOf(*receive) : kWrite;
  if (receive != nullptr && in != kVectorPull) Record(thread, receive->channel, kAck);
  if (send != nullptr) {
    if (out != kVectorPull) Wait(thread, send->channel, kAck);
    if (out == kWrite || out == kRdma) {
      for (const Transfer& transfer : send->transfers) {
        Carry(thread, send->channel, Direction::kWrite, transfer);
      }
    }
    Record(thread, send->channel, kDataSignal);
  }
  if (receive != nullptr) Wait(thread, receive->channel, kDataSignal);
  if (in == kPull || in == kVectorPull) {
    for (const Transfer& transfer : receive->transfers) {
      Carry(thread, receive->channel, Direction::kRead, transfer);
    }
  }
  if (in != kWrite) Record(thread, receive->channel, in == kRdma ? kFinAck : kAck);
  if (out != kWrite) Wait(thread, send->channel, out == kRdma ? kFinAck : kAck);
  if (out == kPull) Record(thread, send->channel, kDataSignal);
  if (in == kPull) Wait(thread, receive->channel, kDataSignal);
}

}  // namespace hcclsim
