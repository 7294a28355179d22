#include "simulator/check/task_rules.h"

#include "hccl/cluster/description.h"
#include "simulator/check/wording.h"

namespace hcclsim::check {
namespace {

// Names the dead link that parts two ranks; empty if they would have no link anyway.
std::string DeadLinkBetween(const Cluster& cluster, Rank a, Rank b) {
  ClusterDescription mended = cluster.description();
  while (!mended.link_faults.empty()) {
    const LinkFault fault = mended.link_faults.back();
    mended.link_faults.pop_back();
    if (fault.factor != 0) continue;
    const absl::StatusOr<Cluster> without = Cluster::Create(mended);
    if (without.ok() && without->TransportBetween(a, b))
      return fmt::format("the link {}-{} is dead", fault.a, fault.b);
  }
  return "";
}

}  // namespace

using enum FindingKind;

TaskRules::TaskRules(const Resources& resources, Cluster cluster, FindingLog& log,
                     Progress& progress)
    : resources_(resources),
      cluster_(std::move(cluster)),
      log_(log),
      progress_(progress),
      chip_(cluster_.chip()),
      has_limits_(chip_ != Chip::kIdeal && resources.ranks <= cluster_.ranks()),
      has_own_wiring_(
          resources.ranks <= cluster_.ranks() &&
          !(cluster_.description().graph.empty() && cluster_.description().link_faults.empty())) {}

void TaskRules::Report(const Subject& subject, FindingKind kind, std::string_view likeness,
                       absl::FunctionRef<std::string()> message) {
  log_.Add(kind, fmt::format("{} {}", KindName(subject.task.kind), likeness), subject.rank,
           [&] { return Fault{message(), {{subject.number, subject.request}}}; });
}

void TaskRules::CheckSegment(const Segment& segment, TaskNumber first) {
  open_to_peers_.resize(resources_.buffers.size());
  counts_.resize(resources_.notifies.size());
  for (const CountOperand& count : segment.counts) counts_[count.notify] = true;
  for (const Call& call : segment.calls) {
    for (const Range& range : {call.input, call.output}) {
      if (call.claim != nullptr && call.claim->zero_copy && range.bytes > 0) {
        open_to_peers_[BufferOf(resources_.StorageOf(range.address))] = true;
      }
    }
  }
  for (const Run& run : segment.runs) {
    progress_.Report();
    const Rank rank = resources_.streams[run.stream].rank;
    for (uint32_t index = run.first_task; index < run.first_task + run.tasks; ++index) {
      CheckTask({segment, segment.tasks[index], rank, first + index});
    }
  }
}

void TaskRules::CheckTask(const Subject& subject) {
  const Kind kind = subject.task.kind;
  if (has_limits_ && IsDescriptor(kind) && !HasTask(chip_, TypeOf(kind))) {
    Report(subject, kUnsupported, "",
           [&] { return fmt::format("chip {} has no {} task", NameOf(chip_), KindName(kind)); });
  }
  if (IsMove(kind)) {
    CheckMove(subject);
  } else if (IsDoorbell(kind)) {
    const Doorbell& doorbell = subject.segment.doorbells[subject.task.operand];
    const Queue& queue = resources_.queues[doorbell.queue];
    CheckLink(subject, queue.peer, queue.transport);
    for (uint32_t request = 0; request < doorbell.requests; ++request) {
      const Task task = subject.segment.RequestsOf(doorbell)[request];
      if (IsMove(task.kind)) {
        CheckMove({subject.segment, task, subject.rank, subject.number, request});
      }
    }
  } else if (may_lack_links() && (kind == Kind::kRemoteRecord || IsCountTask(kind))) {
    const Rank owner =
        resources_
            .notifies[IsCountTask(kind) ? subject.segment.counts[subject.task.operand].notify
                                        : subject.task.operand]
            .owner;
    if (owner != subject.rank && !Connects(subject.rank, owner, Transport::kUb)) {
      CheckLink(subject, owner, Transport::kSdma);
    }
  } else if (!IsDescriptor(kind) && kind != Kind::kCallEnd) {
    for (const Access& access : AccessesOf(subject.segment, subject.task)) {
      CheckBounds(subject, access.range);
    }
  }
}

void TaskRules::CheckBounds(const Subject& subject, Range range) {
  if (range.bytes == 0) return;
  const Buffer& buffer = resources_.BufferAt(range.address);
  if (range.bytes <= buffer.bytes && OffsetOf(range.address) <= buffer.bytes - range.bytes) return;
  Report(subject, kOutOfBounds, BufferFamily(buffer), [&] {
    return fmt::format("{} leaves its buffer, which has {}", RangeText(resources_, range),
                       Counted(buffer.bytes, "byte"));
  });
}

void TaskRules::CheckMove(const Subject& subject) {
  const Move& move = subject.segment.moves[subject.task.operand];
  CheckBounds(subject, {move.dst, move.bytes});
  const auto check_source = [&](Address source) {
    CheckBounds(subject, {source, move.bytes});
    const Address from = resources_.StorageOf(source);
    const Address to = resources_.StorageOf(move.dst);
    if (from == to || BufferOf(from) != BufferOf(to) ||
        std::max(from, to) - std::min(from, to) >= move.bytes) {
      return;
    }
    Report(subject, kOverlap, "", [&] {
      return fmt::format("the source {} and the destination {} overlap without being equal",
                         RangeText(resources_, {source, move.bytes}),
                         RangeText(resources_, {move.dst, move.bytes}));
    });
  };
  check_source(move.src);
  if (subject.task.kind == Kind::kLocalReduce) {
    check_source(subject.segment.second_sources[move.second_source]);
  }
  if (may_lack_links() && subject.request == kNoId) {
    const Channel& channel = resources_.channels[move.channel];
    CheckLink(subject, channel.from == subject.rank ? channel.to : channel.from, channel.transport);
  }
  if (has_limits_) CheckMoveOnChip(subject, move);
}

void TaskRules::CheckMoveOnChip(const Subject& subject, const Move& move) {
  const Task& task = subject.task;
  const Channel& channel = resources_.channels[move.channel];
  const Limits& limits = cluster_.limits();
  for (const Address address : {move.src, move.dst}) {
    const Buffer& buffer = resources_.BufferAt(address);
    if (!buffer.user || buffer.rank == subject.rank || move.bytes == 0 ||
        open_to_peers_[BufferOf(buffer.storage)]) {
      continue;
    }
    Report(subject, kUnsupported, "user", [&] {
      return fmt::format(
          "rank {} touches {}, a peer's user buffer; stage it through the CCL buffer, or use "
          "zero-copy",
          subject.rank, RangeText(resources_, {address, move.bytes}));
    });
  }
  if (task.kind != Kind::kLocalReduce && move.bytes > limits.TransferBytes(channel.transport)) {
    Report(subject, kLimit, "", [&] {
      return fmt::format("it moves {} bytes, and one {} move on chip {} takes at most {}",
                         move.bytes, NameOf(channel.transport), NameOf(chip_),
                         limits.TransferBytes(channel.transport));
    });
  }
  if (!IsAtomicReduce(task.kind)) return;
  if (!CanReduceInline(chip_, channel.transport, task.dtype, task.reduce)) {
    Report(subject, kUnsupported, "type", [&] {
      return fmt::format("chip {} cannot reduce {} by {} over {}; copy it and use a local_reduce",
                         NameOf(chip_), LowerNameOf(task.dtype), LowerNameOf(task.reduce),
                         NameOf(channel.transport));
    });
  } else if (const uint64_t alignment = std::max<uint64_t>(limits.reduce_alignment, 1);
             move.bytes > 0 && OffsetOf(resources_.StorageOf(move.src)) % alignment !=
                                   OffsetOf(resources_.StorageOf(move.dst)) % alignment) {
    Report(subject, kUnsupported, "alignment", [&] {
      return fmt::format(
          "an inline reduce on chip {} needs its source and destination aligned alike to {} bytes",
          NameOf(chip_), alignment);
    });
  }
}

bool TaskRules::Connects(Rank from, Rank to, Transport transport) {
  if (!has_own_wiring_) return cluster_.Connects(from, to, transport);
  const auto [known, is_new] = connects_.try_emplace({from, to, transport});
  if (is_new) known->second = cluster_.Connects(from, to, transport);
  return known->second;
}

void TaskRules::CheckLink(const Subject& subject, Rank peer, Transport transport) {
  if (!may_lack_links() || peer == subject.rank || Connects(subject.rank, peer, transport)) return;
  Report(subject, kUnsupported, "link", [&] {
    const std::optional<Transport> usual = cluster_.TransportBetween(subject.rank, peer);
    if (const std::string dead = usual ? "" : DeadLinkBetween(cluster_, subject.rank, peer);
        !dead.empty()) {
      return fmt::format(
          "{}, so no link joins ranks {} and {}; relay through a rank that reaches both", dead,
          subject.rank, peer);
    }
    return fmt::format(
        "the cluster has no {} link between ranks {} and {}; {}", NameOf(transport), subject.rank,
        peer,
        usual ? fmt::format("use {}", NameOf(*usual)) : "relay through a rank that reaches both");
  });
}

void TaskRules::CheckCount(std::string_view what, const std::vector<uint64_t>& counts,
                           uint64_t most) {
  for (Rank rank = 0; rank < counts.size(); ++rank) {
    if (counts[rank] <= most) continue;
    log_.Add(kLimit, std::string(what), rank, [&] {
      return Fault{fmt::format("rank {} uses {} {}, and chip {} has {}", rank, counts[rank], what,
                               NameOf(chip_), most)};
    });
  }
}

void TaskRules::CheckTotals() {
  if (resources_.ranks > cluster_.ranks()) {
    log_.Add(kUnsupported, "ranks", cluster_.ranks(), [&] {
      return Fault{fmt::format("the schedule has {} ranks, and the cluster only {}",
                               resources_.ranks, cluster_.ranks())};
    });
  }
  if (!has_limits_) return;
  std::vector<uint64_t> streams(resources_.ranks);
  std::vector<uint64_t> notifies(resources_.ranks);
  for (const Stream& stream : resources_.streams) {
    streams[stream.rank] += stream.role == StreamRole::kHost ? 0 : 1;
  }
  for (NotifyId notify = 0; notify < counts_.size(); ++notify) {
    notifies[resources_.notifies[notify].owner] += counts_[notify] ? 0 : 1;
  }
  CheckCount("streams", streams, cluster_.limits().streams);
  CheckCount("notifies", notifies, cluster_.limits().notifies);
}

}  // namespace hcclsim::check
