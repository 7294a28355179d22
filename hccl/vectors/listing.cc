#include "hccl/vectors/listing.h"

#include <algorithm>
#include <map>

#include "hccl/cluster/fabric.h"
#include "hccl/text/json.h"
#include "hccl/vectors/formats.h"
#include "tasks/descriptors/text.h"
#include "tasks/descriptors/unpack.h"

namespace hcclsim::vectors {
namespace {

std::string MoveText(const Resources& resources, const Segment& segment, Task task) {
  const Move& move = segment.moves[task.operand];
  const std::string second =
      task.kind == Kind::kLocalReduce
          ? ", " + resources.AddressText(segment.second_sources[move.second_source])
          : "";
  return fmt::format("{}{} -> {}", resources.AddressText(move.src), second,
                     resources.AddressText(move.dst));
}

void DescribeStep(const Resources& resources, const Segment& segment, Task task, Output& out) {
  if (task.kind == Kind::kCallBegin) {
    if (const Call& call = segment.calls[task.operand]; call.claim != nullptr) {
      out.Print("       {}\n", ParamsOf(resources, call));
    }
  } else if (task.kind == Kind::kCompute || task.kind == Kind::kMark) {
    const Activity& activity = segment.activities[task.operand];
    out.Print("       # {} {}, {} us\n", KindName(task.kind), Quoted(activity.name),
              ToMicroseconds(activity.time));
  } else if (task.kind == Kind::kEventRecord || task.kind == Kind::kEventWait) {
    out.Print("       # {} {}\n", KindName(task.kind), task.operand);
  }
}

void DescribeOperand(const Resources& resources, const Segment& segment, Task task, Output& out) {
  if (IsMove(task.kind)) out.Print("       # {}\n", MoveText(resources, segment, task));
  if (!IsDoorbell(task.kind)) return;
  for (const Task request : segment.RequestsOf(segment.doorbells[task.operand])) {
    if (!IsMove(request.kind)) {
      out.Print("       # notify {}\n", resources.NotifyText(request.operand));
      continue;
    }
    out.Print("       # {} {}, {} bytes\n", KindName(request.kind),
              MoveText(resources, segment, request), segment.moves[request.operand].bytes);
  }
}

// The SDMA engine's number for the link that a copy takes.
uint32_t LinkTypeOf(const Cluster& cluster, const Channel& channel) {
  if (channel.from == channel.to) return 0;
  constexpr uint32_t kReserved = 255;
  const std::optional<LinkKind> kind =
      cluster.fabric().KindBetween(channel.from, channel.to, Transport::kSdma);
  if (kind == LinkKind::kHccs) return 1;
  if (kind == LinkKind::kPcie) return 2;
  if (kind == LinkKind::kSio) return 4;
  return kind == LinkKind::kHccsSwitch ? 5 : kReserved;
}

class VectorWriter {
 public:
  VectorWriter(Output& out, uint64_t& without_layout)
      : out_(out), without_layout_(without_layout) {}

  void Write(const std::string& place, Kind kind, const Dialect& dialect,
             const absl::StatusOr<encoding::Bytes>& bytes) {
    const absl::StatusOr<std::vector<std::string>> vectors =
        bytes.ok() ? VectorsOf(dialect, *bytes) : bytes.status();
    if (vectors.ok()) {
      for (const std::string& vector : *vectors) out_.Print("{{{},{}}}\n", place, vector);
      return;
    }
    const bool unknown = absl::IsUnimplemented(vectors.status());
    out_.Print("{{{},\"task\":\"{}\",\"{}\":{}}}\n", place, KindName(kind),
               unknown ? "no_layout" : "error", JsonString(MessageOf(vectors.status())));
    if (unknown) {
      ++without_layout_;
    } else if (status_.ok()) {
      status_ = At(fmt::format("the task at {{{}}}", place), vectors.status());
    }
  }

  const absl::Status& status() const { return status_; }

 private:
  Output& out_;
  uint64_t& without_layout_;
  absl::Status status_;
};

}  // namespace

void DescribeSchedule(const Schedule& schedule, Chip chip, Output& out, ProgressMeter* progress) {
  const UnpackedSchedule unpacked(schedule, chip);
  const Resources& resources = schedule.resources;
  if (progress != nullptr) progress->StartPhase("writing", unpacked.streams().size());
  for (const StreamId id : unpacked.streams()) {
    if (progress != nullptr) progress->Advance(1);
    const Stream& stream = resources.streams[id];
    out.Print("rank {} {}\n", stream.rank,
              stream.role == StreamRole::kHost ? "host" : fmt::format("stream {}", stream.number));
    unpacked.Walk(id, [&](const PlacedTask& placed) {
      if (IsDescriptor(placed.task.kind)) {
        out.Print("{:>6} {}\n", placed.index, unpacked.DescriptorOf(placed));
        DescribeOperand(resources, *placed.segment, placed.task, out);
      } else {
        DescribeStep(resources, *placed.segment, placed.task, out);
      }
      return !out.failed();
    });
  }
}

absl::Status EncodeSchedule(const Schedule& schedule, const Cluster& cluster, Output& out,
                            uint64_t& without_layout, ProgressMeter* progress) {
  if (!encoding::SqeLayouts(cluster.chip()).ok()) {
    return Invalid("no layouts are known for the chip {}; give a --cluster of a2, a3 or 950",
                   NameOf(cluster.chip()));
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Dialect sqes, ParseDialect(NameOf(cluster.chip()), ""));
  const Dialect wqes = {Format::kUbWqe, Chip::k950, "950"};
  const UnpackedSchedule unpacked(schedule, cluster.chip());
  const Resources& resources = schedule.resources;
  VectorWriter writer(out, without_layout);
  // A queue's doorbells may stand on several streams.
  std::map<std::pair<Rank, uint32_t>, std::vector<PlacedTask>> doorbells;
  if (progress != nullptr) progress->StartPhase("writing", unpacked.streams().size());
  for (const StreamId id : unpacked.streams()) {
    if (progress != nullptr) progress->Advance(1);
    const Stream& stream = resources.streams[id];
    SqeContext context = {.chip_id = cluster.DeviceOf(stream.rank) /
                                     (cluster.chip() == Chip::kA3 ? 2 : 1)};
    unpacked.Walk(id, [&](const PlacedTask& placed) {
      const Task task = placed.task;
      if (!IsDescriptor(task.kind)) return true;
      if (IsMove(task.kind)) {
        context.link_type =
            LinkTypeOf(cluster, resources.channels[placed.segment->moves[task.operand].channel]);
      }
      if (IsDoorbell(task.kind)) {
        doorbells[{stream.rank,
                   resources.queues[placed.segment->doorbells[task.operand].queue].number}]
            .push_back(placed);
      }
      writer.Write(fmt::format(R"("rank":{},"stream":{},"index":{})", stream.rank, stream.number,
                               placed.index),
                   task.kind, sqes, unpacked.SqeOf(placed, context));
      return !out.failed();
    });
  }
  for (auto& [queue, rung] : doorbells) {
    if (progress != nullptr) progress->Advance(0);
    std::ranges::sort(rung, {}, &PlacedTask::doorbell_order);
    for (const PlacedTask& placed : rung) {
      writer.Write(
          fmt::format(R"("rank":{},"queue":{},"doorbell":{{"stream":{},"index":{}}})", queue.first,
                      queue.second, resources.streams[placed.stream].number, placed.index),
          placed.task.kind, wqes,
          cluster.chip() == Chip::k950 || placed.task.kind == Kind::kRdmaSend
              ? unpacked.WqesOf(placed)
              : absl::UnimplementedError("only the 950 has UB WQEs"));
    }
  }
  return writer.status();
}

}  // namespace hcclsim::vectors
