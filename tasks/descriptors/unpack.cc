#include "tasks/descriptors/unpack.h"

#include <algorithm>
#include <utility>

#include "tasks/encoding/doorbell.h"
#include "tasks/encoding/dwqe.h"

namespace hcclsim {
namespace {

constexpr uint32_t kIndexMask = 0xffff;  // Producer indices have 16 bits.

uint32_t BlocksOf(const encoding::Wqe& whole) {
  if (whole.size == 0) return 0;
  return static_cast<uint32_t>((whole.size - 1) / encoding::kUbSliceBytes) +
         encoding::BlocksOf(whole.kind);
}

// The producer index once a doorbell's requests are in their queue.
uint32_t IndexAfter(const Resources& resources, const Segment& segment, const Doorbell& doorbell,
                    uint32_t index) {
  if (resources.queues[doorbell.queue].transport != Transport::kUb) {
    return (index + doorbell.requests) & kIndexMask;
  }
  for (std::span<const Task> requests = segment.RequestsOf(doorbell); !requests.empty();) {
    index += BlocksOf(WqeOf(encoding::TakeWork(segment, requests)));
  }
  return index & kIndexMask;
}

absl::StatusOr<uint64_t> DoorbellValue(Chip chip, const Queue& queue, uint32_t producer_index) {
  using enum encoding::DoorbellKind;
  return Encode(
      encoding::DoorbellWord{chip == Chip::k950 ? kValue : kInfo, queue.number, producer_index});
}

std::vector<uint64_t> Elements(std::span<const Extent> blocks, uint64_t Extent::* member,
                               DataType type) {
  std::vector<uint64_t> elements;
  for (const Extent& block : blocks) elements.push_back(block.*member / SizeOf(type));
  return elements;
}

}  // namespace

UnpackedSchedule::UnpackedSchedule(const Schedule& schedule, Chip chip)
    : resources_(schedule.resources),
      chip_(chip),
      parts_(resources_.streams.size()),
      reached_by_(resources_.notifies.size(), Transport::kSdma) {
  std::vector<uint32_t> producer_indices(resources_.queues.size());
  uint64_t doorbell_order = 0;
  for (const SegmentPtr& segment : schedule.segments) {
    for (const Run& run : segment->runs) {
      StreamParts& parts = parts_[run.stream];
      if (parts.pieces.empty()) streams_.push_back(run.stream);
      parts.pieces.push_back({segment.get(), run});
      for (const Task task : segment->TasksOf(run)) {
        if (!IsDoorbell(task.kind)) continue;
        const Doorbell& doorbell = segment->doorbells[task.operand];
        uint32_t& index = producer_indices[doorbell.queue];
        parts.doorbells.emplace_back(index, doorbell_order++);
        index = IndexAfter(resources_, *segment, doorbell, index);
        for (const Task request : segment->RequestsOf(doorbell)) {
          if (request.kind == Kind::kNotify) {
            reached_by_[request.operand] = resources_.queues[doorbell.queue].transport;
          }
        }
      }
    }
  }
  std::ranges::sort(streams_, {}, [&](StreamId id) {
    return std::tuple(resources_.streams[id].rank, resources_.streams[id].number, id);
  });
}

bool UnpackedSchedule::Walk(StreamId stream,
                            const std::function<bool(const PlacedTask&)>& visit) const {
  PlacedTask placed = {.stream = stream};
  auto doorbell = parts_[stream].doorbells.begin();
  for (const Piece& piece : parts_[stream].pieces) {
    placed.segment = piece.segment;
    for (const Task task : piece.segment->TasksOf(piece.run)) {
      placed.task = task;
      if (IsDoorbell(task.kind)) {
        std::tie(placed.producer_index, placed.doorbell_order) = *doorbell++;
      }
      if (!visit(placed)) return false;
      if (IsDescriptor(task.kind)) ++placed.index;
    }
  }
  return true;
}

Descriptor UnpackedSchedule::DoorbellOf(const PlacedTask& placed) const {
  const Doorbell& doorbell = placed.segment->doorbells[placed.task.operand];
  const Queue& queue = resources_.queues[doorbell.queue];
  const uint32_t index = IndexAfter(resources_, *placed.segment, doorbell, placed.producer_index);
  if (placed.task.kind == Kind::kUbSend) {
    return TaskUbDbSend{.jetty_id = queue.number, .producer_index = index};
  }
  if (placed.task.kind == Kind::kWriteValue) {
    return TaskWriteValue{encoding::QueueDoorbellAddress(doorbell.queue), index};
  }
  if (placed.task.kind == Kind::kUbDirectSend) {
    return TaskUbDirectSend{
        .jetty_id = queue.number,
        .dwqe = Dwqe::Create(WqesOf(placed).value_or(encoding::Bytes())).value_or(Dwqe())};
  }
  if (doorbell.template_form) {
    return TaskRdmaSend{RdmaTemplate{queue.number, placed.producer_index}};
  }
  return TaskRdmaSend{RdmaDoorbell{0, DoorbellValue(chip_, queue, index).value_or(0)}};
}

Descriptor UnpackedSchedule::DescriptorOf(const PlacedTask& placed) const {
  const Task task = placed.task;
  const Segment& segment = *placed.segment;
  const uint32_t notify_bytes = chip_ == Chip::kA2 || chip_ == Chip::kA3 ? 4 : 8;
  Descriptor descriptor;
  if (IsDoorbell(task.kind)) {
    descriptor = DoorbellOf(placed);
  } else if (IsMove(task.kind)) {
    const Move& move = segment.moves[task.operand];
    if (task.kind == Kind::kLocalCopy) descriptor = TaskLocalCopy{move.dst, move.src, move.bytes};
    if (task.kind == Kind::kP2pMemcpy) descriptor = TaskP2pMemcpy{move.dst, move.src, move.bytes};
    if (task.kind == Kind::kLocalAddrCopy) {
      descriptor = TaskLocalAddrCopy{move.dst, move.src, move.bytes};
    }
    if (task.kind == Kind::kSdmaReduce) {
      descriptor = TaskSdmaReduce{move.dst, move.src, move.bytes, task.dtype, task.reduce};
    }
    if (task.kind == Kind::kLocalReduce) {
      descriptor = TaskLocalReduce{move.src,   segment.second_sources[move.second_source],
                                   move.dst,   move.bytes,
                                   task.dtype, task.reduce};
    }
  } else {
    const CountOperand operand =
        IsCountTask(task.kind) ? segment.counts[task.operand] : CountOperand{task.operand};
    const Notify& notify = resources_.notifies[operand.notify];
    const Address address = encoding::NotifyAddress(operand.notify);
    const RtsCntNotify counter = {.id = notify.number, .address = address, .size = notify_bytes};
    LocalNotify local = IpcLocalNotify{{notify.number}};
    if (reached_by_[operand.notify] == Transport::kRdma) {
      local = RdmaLocalNotify{{notify.number}, address, notify_bytes};
    }
    if (reached_by_[operand.notify] == Transport::kUb) {
      local = UbLocalNotify{{notify.number}, address};
    }
    if (task.kind == Kind::kWait) descriptor = TaskWait{local};
    if (task.kind == Kind::kLocalRecord) descriptor = TaskLocalRecord{local};
    if (task.kind == Kind::kWaitValue) descriptor = TaskWaitValue{counter, operand.value};
    if (task.kind == Kind::kPostBits) descriptor = TaskPostBits{counter, operand.value};
    if (task.kind == Kind::kWaitBits) descriptor = TaskWaitBits{{notify.number}, operand.value};
    if (task.kind == Kind::kPostValue) descriptor = TaskPostValue{{notify.number}, operand.value};
    if (task.kind == Kind::kRemoteRecord) {
      descriptor = TaskRemoteRecord{{.name = resources_.NotifyText(operand.notify),
                                     .id = notify.number,
                                     .remote_device = notify.owner,
                                     .address = address,
                                     .size = notify_bytes}};
    }
  }
  // A task id is a counter that wraps, at 16 bits before the 950.
  IdsOf(descriptor) = {
      static_cast<uint32_t>(chip_ == Chip::k950 ? placed.index : placed.index & 0xffff),
      resources_.streams[placed.stream].number};
  return descriptor;
}

absl::StatusOr<Descriptor> UnpackedSchedule::DescriptorAt(StreamId stream, uint64_t index) const {
  if (stream >= parts_.size()) {
    return Invalid("there is no stream {}; the schedule has {}", stream, parts_.size());
  }
  absl::StatusOr<Descriptor> found = Invalid("stream {} has no task {}", stream, index);
  Walk(stream, [&](const PlacedTask& placed) {
    if (IsDescriptor(placed.task.kind) && placed.index == index) found = DescriptorOf(placed);
    return !found.ok();
  });
  return found;
}

absl::StatusOr<encoding::Bytes> UnpackedSchedule::SqeOf(const PlacedTask& placed,
                                                        SqeContext context) const {
  if (placed.task.kind == Kind::kUbDirectSend && chip_ == Chip::k950) {
    HCCLSIM_RETURN_IF_ERROR(
        encoding::EncodeDwqe(*placed.segment, placed.segment->doorbells[placed.task.operand])
            .status());
  }
  if (placed.task.kind == Kind::kRdmaSend) {
    const Doorbell& doorbell = placed.segment->doorbells[placed.task.operand];
    HCCLSIM_RETURN_IF_ERROR(DoorbellValue(chip_, resources_.queues[doorbell.queue], 0).status());
    context.doorbell_address = encoding::QueueDoorbellAddress(doorbell.queue);
    context.request_bytes = context.rdma_type = 0;
    for (const Task request : placed.segment->RequestsOf(doorbell)) {
      // A notify request writes the four bytes of the notify.
      context.request_bytes +=
          IsMove(request.kind) ? placed.segment->moves[request.operand].bytes : 4;
      if (IsMove(request.kind)) context.rdma_type = 1;
    }
  }
  return Encode(chip_, DescriptorOf(placed), context);
}

absl::StatusOr<encoding::Bytes> UnpackedSchedule::WqesOf(const PlacedTask& placed) const {
  const Doorbell& doorbell = placed.segment->doorbells[placed.task.operand];
  const Queue& queue = resources_.queues[doorbell.queue];
  if (queue.transport != Transport::kUb) {
    return absl::UnimplementedError("no WQE layout is known for RDMA requests");
  }
  encoding::Bytes bytes;
  encoding::UbTransfer transfer = {.producer_index = placed.producer_index};
  for (std::span<const Task> requests = placed.segment->RequestsOf(doorbell); !requests.empty();) {
    transfer.whole = WqeOf(encoding::TakeWork(*placed.segment, requests));
    transfer.whole.remote_eid[0] = queue.peer;
    HCCLSIM_ASSIGN_OR_RETURN(const encoding::Bytes wqes, Encode(transfer));
    bytes.insert(bytes.end(), wqes.begin(), wqes.end());
    transfer.producer_index = (transfer.producer_index + BlocksOf(transfer.whole)) & kIndexMask;
  }
  return bytes;
}

CollOpParams ParamsOf(const Resources& resources, const Call& call) {
  const Collective& claim = *call.claim;
  const auto ranks = static_cast<Rank>(resources.comms[call.comm].members.size());
  CollOpParams params = {.op_type = claim.op,
                         .data_type = claim.dtype,
                         .reduce_op = Reduces(claim.op) ? claim.reduce : ReduceOp::kInvalid,
                         .count = claim.count,
                         .root = claim.root,
                         .send_buffer = call.input.address,
                         .recv_buffer = call.output.address};
  if (HasBlockCounts(claim.op)) {
    params.uneven = {claim.dtype, claim.counts,
                     Elements(BlocksOf(claim, ranks), &Extent::offset, claim.dtype)};
  } else if (claim.op == OpType::kAllToAll) {
    params.all_to_all = {claim.dtype, claim.dtype, claim.count, claim.count};
  } else if (claim.op == OpType::kAllToAllVC) {
    params.all_to_all = {.send_type = claim.dtype,
                         .recv_type = claim.dtype,
                         .send_count_matrix = DenseCounts(claim, ranks)};
  } else if (HasMatrix(claim.op)) {
    const std::vector<Extent> sent = SentBlocks(claim, ranks, call.position);
    const std::vector<Extent> received = ReceivedBlocks(claim, ranks, call.position);
    if (claim.op == OpType::kAllToAllV) {
      params.all_to_all = {claim.dtype,
                           claim.dtype,
                           0,
                           0,
                           Elements(sent, &Extent::bytes, claim.dtype),
                           Elements(received, &Extent::bytes, claim.dtype),
                           Elements(sent, &Extent::offset, claim.dtype),
                           Elements(received, &Extent::offset, claim.dtype)};
      return params;
    }
    for (const bool receives : {false, true}) {
      for (Rank peer = 0; peer < ranks; ++peer) {
        const Extent block = (receives ? received : sent)[peer];
        if (block.bytes > 0) {
          params.batch.items.push_back(
              {receives, (receives ? call.output : call.input).address + block.offset,
               block.bytes / SizeOf(claim.dtype), claim.dtype, peer});
        }
      }
    }
    params.batch.item_count = static_cast<uint32_t>(params.batch.items.size());
    if (claim.op != OpType::kBatchSendRecv && params.batch.item_count == 1) {
      const SendRecvItem item = std::exchange(params.batch, {}).items[0];
      params.op_type = item.receives ? OpType::kRecv : OpType::kSend;
      params.count = item.count;
      params.dst_rank = item.remote_rank;
    }
  }
  return params;
}

}  // namespace hcclsim
