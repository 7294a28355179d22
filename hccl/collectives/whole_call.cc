#include "hccl/collectives/whole_call.h"

#include "hccl/cluster/fabric.h"
#include "hccl/text/numbers.h"

namespace hcclsim {
namespace {

using enum ThreadStep::Kind;

// The last two tags that ScheduleBuilder::Connect leaves to its callers.
constexpr uint8_t kFirstChannelTag = 250;
constexpr uint32_t kReleaseNotify = 1;
constexpr uint32_t kFirstCountNotify = 1U << 16;  // clear of those that an operator's own code uses

std::optional<BlockMatrix> BlocksFor(const Collective& collective, Rank ranks) {
  if (!ExchangesBlocks(collective.op)) return std::nullopt;
  return BlockMatrix(collective, ranks);
}

// Lowers the steps of one member.
class Lowering {
 public:
  Lowering(ScheduleBuilder& builder, const Invocation& call, Rank position, uint64_t ccl_bytes)
      : builder_(builder),
        call_(call),
        me_(call.members[position]),
        ccl_bytes_(ccl_bytes),
        ccl_(builder.CclBuffer(call.comm, me_.rank, ccl_bytes)),
        reduction_{call.collective->dtype, call.collective->reduce} {}

  // The kernel's main thread starts when the caller's stream reaches the call, which then waits.
  void RunBesideCaller(std::span<const ThreadStep> steps) {
    const Thread main = ThreadOf(0);
    builder_.Fork(me_.thread, {&main, 1});
    Run(steps);
    builder_.Join(me_.thread, {&main, 1});
  }

  void RunOnCaller(std::span<const ThreadStep> steps) {
    threads_.push_back(me_.thread);
    Run(steps);
  }

 private:
  void Run(std::span<const ThreadStep> steps) {
    for (const ThreadStep& step : steps) {
      if (step.kind <= kLocalReduce) {
        AddLocalMove(step);
      } else if (step.kind <= kRead) {
        AddTransfer(step);
      } else if (step.kind <= kAwaitDone) {
        AddSignal(step);
      } else {
        AddSync(step);
      }
    }
  }

  Thread ThreadOf(uint32_t index) {
    while (threads_.size() <= index) {
      threads_.push_back(builder_.Worker(call_.comm, me_.rank, workers_++));
    }
    return threads_[index];
  }

  ChannelHandle ChannelTo(Peer peer) {
    return builder_.Connect(call_.comm, me_.rank, call_.members[peer.position].rank,
                            kFirstChannelTag + (peer.second_channel ? 1 : 0), peer.over_switch);
  }

  Address Own(Place place) const {
    if (place.space == Space::kWork) return ccl_ + place.offset;
    return (place.space == Space::kInput ? me_.input : me_.output).address + place.offset;
  }

  void AddLocalMove(const ThreadStep& step) {
    const Address dst = Own(step.copy.dst);
    const Address src = Own(step.copy.src);
    const Resources& resources = builder_.writer().resources();
    if (step.kind == kLocalReduce) {
      builder_.LocalReduce(ThreadOf(step.thread), dst, src, step.copy.bytes, reduction_);
    } else if (resources.StorageOf(dst) != resources.StorageOf(src)) {
      builder_.LocalCopy(ThreadOf(step.thread), dst, src, step.copy.bytes);
    }
  }

  void AddTransfer(const ThreadStep& step) {
    const Thread thread = ThreadOf(step.thread);
    const ChannelHandle channel = ChannelTo(step.peer);
    const Address remote =
        builder_.CclBuffer(call_.comm, call_.members[step.peer.position].rank, ccl_bytes_);
    const auto& [dst, src, bytes] = step.copy;
    if (step.kind == kRead) {
      builder_.Read(thread, channel, Own(dst), remote + src.offset, bytes);
    } else if (step.kind == kReadReduce) {
      builder_.ReadReduce(thread, channel, Own(dst), remote + src.offset, bytes, reduction_);
    } else if (step.kind == kWrite) {
      builder_.Write(thread, channel, remote + dst.offset, Own(src), bytes);
    } else {
      builder_.WriteReduce(thread, channel, remote + dst.offset, Own(src), bytes, reduction_);
    }
  }

  void AddSignal(const ThreadStep& step) {
    const Thread thread = ThreadOf(step.thread);
    const ChannelHandle channel = ChannelTo(step.peer);
    const uint32_t notify = 2U * step.peer.flags + (step.kind <= kAwaitReady ? kAck : kDataSignal);
    if (step.kind == kAwaitReady || step.kind == kAwaitDone) {
      builder_.Wait(thread, channel, notify);
      return;
    }
    builder_.Record(thread, channel, notify);
    // An RDMA transfer runs on after its doorbell, but the steps count on it having ended.
    if (step.kind == kSignalDone && builder_.TransportOf(channel) == Transport::kRdma) {
      builder_.Drain(thread, channel);
    }
  }

  void AddSync(const ThreadStep& step) {
    ThreadOf(std::max(step.thread, step.first_other + step.others - 1));
    const Thread thread = threads_[step.thread];
    const std::span<const Thread> others(&threads_[step.first_other], step.others);
    if (step.kind == kFork) builder_.Fork(thread, others);
    if (step.kind == kJoin) builder_.Join(thread, others);
    for (const Thread other : others) {
      if (step.kind == kRelease) Notify(thread, other, kReleaseNotify);
      if (step.kind == kFirstCount) Notify(other, thread, kFirstCountNotify + 2 * other);
      if (step.kind == kSecondCount) Notify(other, thread, kFirstCountNotify + 2 * other + 1);
    }
  }

  void Notify(Thread from, Thread to, uint32_t index) {
    builder_.RecordOnThread(from, to, index);
    builder_.WaitOnThread(to, index);
  }

  ScheduleBuilder& builder_;
  const Invocation& call_;
  const Invocation::Member& me_;
  uint64_t ccl_bytes_;
  Address ccl_;
  Reduction reduction_;
  std::vector<Thread> threads_;
  uint32_t workers_ = 0;
};

}  // namespace

WholeCall::WholeCall(const Cluster& cluster, const Collective& collective, const Topology& topology,
                     const Selection& selection, const BuildOptions& options)
    : cluster_(cluster),
      topology_(topology),
      selection_(selection),
      blocks_(BlocksFor(collective, topology.size())),
      plan_({.collective = collective,
             .chip = cluster.chip(),
             .seats = topology.seats(),
             .per_server = topology.extent(0),
             .several_servers = topology.servers() > 1,
             .ccl_bytes = 2 * options.buffsize,
             .clos_ports = static_cast<double>(ClosPorts(cluster.description())),
             .split_ratio =
                 options.fixed_split_ratio ? std::optional(options.split_ratio) : std::nullopt,
             .blocks = blocks_ ? &*blocks_ : nullptr}) {}

void WholeCall::PlanFor(Rank position, bool only_first_pass) {
  plan_.Reset(position, topology_.SeatOf(position));
  plan_.only_first_pass = only_first_pass;
  const Algorithm& algorithm = *selection_.stages.back().algorithm;
  (selection_.runs_vector_kernel ? algorithm.vector_kernel : algorithm.whole_call)(plan_);
}

absl::StatusOr<CallSize> WholeCall::Size() {
  const Collective& collective = plan_.collective();
  const Rank ranks = plan_.ranks();
  const Algorithm& algorithm = *selection_.stages.back().algorithm;
  if (!selection_.runs_vector_kernel && cluster_.chip() != algorithm.whole_call_chip) {
    return Invalid("{} runs only on the {}, and this cluster is {}; use another algorithm",
                   algorithm.name, NameOf(algorithm.whole_call_chip), NameOf(cluster_.chip()));
  }
  if (selection_.stages.back().level != Stage::kFlat) {
    return Invalid("{} cannot be one level of {}; use it alone", algorithm.name,
                   selection_.choice.name);
  }
  CallSize size{selection_.choice.name, collective.op, ranks};
  for (const Rank offset : {ranks / 2, ranks - 1}) {
    PlanFor((collective.root + offset) % ranks, /*only_first_pass=*/true);
    double tasks = 0;
    for (const ThreadStep& step : plan_.steps()) tasks += std::max(1U, 2 * step.others);
    size.tasks += tasks * static_cast<double>(plan_.passes) * ranks / 2;
  }
  size.advice = plan_.passes > 64 ? "a larger buffer size or less data" : "fewer ranks";
  if (plan_.overflows()) {
    return absl::ResourceExhaustedError(
        fmt::format("{} does not fit a buffer of {}; use a larger one", size.Name(),
                    BytesText(plan_.call().ccl_bytes / 2)));
  }
  const Transport farthest = topology_.pods() > 1 ? Transport::kRdma : Transport::kUb;
  if (plan_.reduces_on_arrival() &&
      !CanReduceInline(cluster_.chip(), farthest, collective.dtype, collective.reduce)) {
    return Invalid("{} reduces on arrival, which {} cannot do for {} {}; use nhr or mesh+nhr",
                   size.algorithm, NameOf(farthest), LowerNameOf(collective.dtype),
                   LowerNameOf(collective.reduce));
  }
  return size;
}

void WholeCall::Emit(ScheduleBuilder& builder, const Invocation& call, Rank position) {
  PlanFor(position, /*only_first_pass=*/false);
  if (plan_.steps().empty()) return;
  Lowering lowering(builder, call, position, plan_.call().ccl_bytes);
  selection_.runs_vector_kernel ? lowering.RunOnCaller(plan_.steps())
                                : lowering.RunBesideCaller(plan_.steps());
  builder.writer().Flush();
}

}  // namespace hcclsim
