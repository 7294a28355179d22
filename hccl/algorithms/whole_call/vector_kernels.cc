// The facts are from alg_aiv_template and the AIV executors of HCOMM.
#include "hccl/algorithms/whole_call/vector_kernels.h"

#include "hccl/algorithms/whole_call/phases.h"

namespace hcclsim::whole_call {
namespace {

using enum OpType;
using enum ThreadStep::Kind;

constexpr uint32_t kMostCores = 48;
constexpr uint64_t kCoreAlignment = 32;  // of a core's part of a block

// What one member reads from another's CCL buffer. `dst` is the reader's.
using ReadOf = absl::FunctionRef<Copy(Rank owner, Rank reader)>;

// Which core tells the peers that their data is staged. If core 0 does, all reads start at once.
enum class Signaller : uint8_t { kEachCore, kFirstCore };

// Part `index` of `parts`. They are aligned and equal, but the last ones may be shorter or empty.
Copy PartOf(Copy whole, uint32_t index, uint32_t parts) {
  const EvenCut cut(whole.bytes + kCoreAlignment - 1, parts, kCoreAlignment);
  const uint64_t offset = cut.Offset(index);
  return {whole.dst + offset, whole.src + offset, BytesInPass(whole.bytes, offset, cut.largest())};
}

// Each distance between two members has up to `most_per_peer` cores, which divide its block. With
// more members than cores, a core serves several distances. Distance 0 is the member itself.
class Cores {
 public:
  Cores(ThreadPlan& plan, uint32_t most_per_peer)
      : plan_(plan),
        per_peer_(std::clamp(kMostCores / plan.ranks(), 1U, most_per_peer)),
        count_(std::min(plan.ranks() * per_peer_, kMostCores)) {}

  void Start() const { plan_.Fork(0, count_ - 1); }
  // The other cores wait for what core 0 has done so far.
  void Release() const { plan_.Sync(kRelease, 0, 1, count_ - 1); }
  // Core 0 waits for what the others have done so far.
  void Count(ThreadStep::Kind which) const { plan_.Sync(which, 0, 1, count_ - 1); }

  // Copies into the CCL buffer what each peer will read.
  void Stage(absl::FunctionRef<Copy(Rank reader)> copy_for) const {
    ForEachPeer([&](const Duty& duty) {
      plan_.LocalCopy(duty.core, PartOf(copy_for(duty.reader.position), duty.part, per_peer_));
    });
  }

  // Reads the peers' data, and leaves it to a later read to tell them that it is done.
  void ReadFirst(ThreadStep::Kind kind, ReadOf read_of, Signaller signaller) const {
    Read(kind, read_of, signaller, /*is_last=*/false);
  }

  // Reads the peers' data, copies `own`, joins the cores, and waits until the peers have read too.
  // In one server, only HCOMM's AlltoAll has that wait; its other kernels use two buffers in turn.
  // A schedule must stay valid when it is repeated, so here they wait too, but their signals travel
  // during the join.
  void ReadAndJoin(ThreadStep::Kind kind, ReadOf read_of, Copy own = {},
                   Signaller signaller = Signaller::kEachCore) const {
    Read(kind, read_of, signaller, /*is_last=*/true);
    for (uint32_t part = 0; part < per_peer_; ++part)
      plan_.LocalCopy(part, PartOf(own, part, per_peer_));
    const bool cores_wait = plan_.call().several_servers || plan_.call().blocks != nullptr;
    if (!cores_wait) plan_.Sync(kJoin, 0, 1, count_ - 1);
    ForEachPeer([&](const Duty& duty) {
      if (IsRead(read_of, duty)) plan_.Signal(kAwaitDone, cores_wait ? duty.core : 0, duty.reader);
    });
    if (cores_wait) plan_.Sync(kJoin, 0, 1, count_ - 1);
  }

 private:
  struct Duty {
    uint32_t core = 0;
    uint32_t part = 0;
    Peer reader;  // of this member's data
    Peer owner;   // of the data that this member reads
  };

  void ForEachPeer(absl::FunctionRef<void(const Duty&)> visit) const {
    const Rank ranks = plan_.ranks();
    for (uint32_t index = per_peer_; index < ranks * per_peer_; ++index) {
      const Rank distance = index / per_peer_;
      const auto part = static_cast<uint8_t>(index % per_peer_);
      visit({index % count_,
             part,
             {.position = (plan_.me() + distance) % ranks, .flags = part},
             {.position = (plan_.me() + ranks - distance) % ranks, .flags = part}});
    }
  }

  // An empty part has no signals.
  bool IsRead(ReadOf read_of, const Duty& duty) const {
    return PartOf(read_of(plan_.me(), duty.reader.position), duty.part, per_peer_).bytes > 0;
  }

  // Each wait and each signal stands next to its read, where the checker finds it at once.
  void Read(ThreadStep::Kind kind, ReadOf read_of, Signaller signaller, bool is_last) const {
    const auto with_own_flags = [&](Peer peer) {
      if (!is_last) peer.flags = static_cast<uint8_t>(peer.flags + per_peer_);
      return peer;
    };
    ForEachPeer([&](const Duty& duty) {
      const uint32_t core = signaller == Signaller::kEachCore ? duty.core : 0;
      if (IsRead(read_of, duty)) plan_.Signal(kSignalReady, core, with_own_flags(duty.reader));
    });
    ForEachPeer([&](const Duty& duty) {
      const Copy part = PartOf(read_of(duty.owner.position, plan_.me()), duty.part, per_peer_);
      if (part.bytes == 0) return;
      plan_.Signal(kAwaitReady, duty.core, with_own_flags(duty.owner));
      plan_.AddMove(kind, duty.core, duty.owner, part);
      if (is_last) plan_.Signal(kSignalDone, duty.core, duty.owner);
    });
  }

  ThreadPlan& plan_;
  uint32_t per_peer_;
  uint32_t count_;
};

// HCOMM's rule for AllGather and ReduceScatter.
uint32_t MostCoresPerPeer(const ThreadPlan& plan, uint64_t block) {
  if (!plan.call().several_servers || block < uint64_t{28} * 1024) return 1;
  return block < uint64_t{112} * 1024 ? 2 : 4;
}

// A kernel stages in the first half of the CCL buffer.
uint64_t RoomFor(const ThreadPlan& plan, uint64_t slots) {
  return plan.call().ccl_bytes / 2 / slots;
}

void AllGather(ThreadPlan& plan) {
  const std::vector<Extent> blocks = BlocksOf(plan.collective(), plan.ranks());
  const uint64_t longest = std::ranges::max(blocks, {}, &Extent::bytes).bytes;
  const Cores cores(plan, MostCoresPerPeer(plan, longest));
  InPasses(plan, longest, RoomFor(plan, 1), [&](uint64_t offset, uint64_t bytes) {
    const auto read_of = [&](Rank owner, Rank) {
      return Copy{kOutput + blocks[owner].offset + offset, kCcl,
                  BytesInPass(blocks[owner].bytes, offset, bytes)};
    };
    const Copy own = read_of(plan.me(), plan.me());
    plan.LocalCopy(0, {kCcl, kInput + offset, own.bytes});
    cores.Start();
    cores.ReadAndJoin(kRead, read_of, {own.dst, kInput + offset, own.bytes});
  });
}

void ReduceScatter(ThreadPlan& plan) {
  const std::vector<Extent> blocks = BlocksOf(plan.collective(), plan.ranks());
  const uint64_t longest = std::ranges::max(blocks, {}, &Extent::bytes).bytes;
  const Cores cores(plan, MostCoresPerPeer(plan, longest));
  InPasses(plan, longest, RoomFor(plan, plan.ranks()), [&](uint64_t offset, uint64_t bytes) {
    const auto staging_for = [&](Rank reader) {
      return Copy{kCcl + reader * bytes, kInput + blocks[reader].offset + offset,
                  BytesInPass(blocks[reader].bytes, offset, bytes)};
    };
    const auto read_of = [&](Rank, Rank reader) {
      const Copy staging = staging_for(reader);
      return Copy{kOutput + offset, staging.dst, staging.bytes};
    };
    const Copy own = staging_for(plan.me());
    cores.Start();
    cores.Stage(staging_for);
    plan.LocalCopy(0, {kOutput + offset, own.src, own.bytes});
    cores.Release();
    cores.ReadAndJoin(kReadReduce, read_of);
  });
}

void TwoShotAllReduce(ThreadPlan& plan) {
  const Cores cores(plan, 1);
  const bool has_barrier = plan.call().several_servers;  // between staging and reducing
  const uint64_t total = plan.collective().count * plan.element();
  InPasses(plan, total, RoomFor(plan, 1), [&](uint64_t offset, uint64_t bytes) {
    const auto slice = [&](Place dst, Place src, Rank member) {
      return PartOf({dst, src, bytes}, member, plan.ranks());
    };
    const auto staging_for = [&](Rank reader) { return slice(kCcl, kInput + offset, reader); };
    const auto operand_for = [&](Rank, Rank reader) { return slice(kCcl, kCcl, reader); };
    const auto result_of = [&](Rank owner, Rank) { return slice(kOutput + offset, kCcl, owner); };
    if (has_barrier) plan.LocalCopy(0, staging_for(plan.me()));
    cores.Start();
    cores.Stage(staging_for);
    if (has_barrier) {
      cores.Count(kFirstCount);
    } else {
      plan.LocalCopy(0, staging_for(plan.me()));
      cores.Release();
    }
    cores.ReadFirst(kReadReduce, operand_for,
                    has_barrier ? Signaller::kFirstCore : Signaller::kEachCore);
    cores.Count(kSecondCount);
    cores.ReadAndJoin(kRead, result_of, result_of(plan.me(), plan.me()), Signaller::kFirstCore);
  });
}

void AllToAll(ThreadPlan& plan) {
  const BlockMatrix& blocks = *plan.call().blocks;
  const Rank me = plan.me();
  if (!blocks.TakesPart(me)) return;
  const bool divides_blocks = plan.collective().op == kAllToAllV && plan.call().chip == Chip::kA3 &&
                              !plan.call().several_servers;
  const Cores cores(plan, divides_blocks ? 4 : 1);
  const uint64_t slot = RoomFor(plan, plan.ranks());
  InPasses(plan, blocks.largest(), slot, [&](uint64_t offset, uint64_t bytes) {
    const auto read_of = [&](Rank owner, Rank reader) {
      return Copy{blocks.Destination(owner, reader) + offset, kCcl + reader * bytes,
                  BytesInPass(blocks.Bytes(owner, reader), offset, bytes)};
    };
    const Copy own = read_of(me, me);
    cores.Start();
    cores.Stage([&](Rank reader) {
      const Copy read = read_of(me, reader);
      return Copy{read.src, blocks.Source(me, reader) + offset, read.bytes};
    });
    cores.ReadAndJoin(kRead, read_of, {own.dst, blocks.Source(me, me) + offset, own.bytes});
  });
}

using Kernel = void (*)(ThreadPlan&);

Kernel KernelOf(OpType op) {
  if (op == kAllReduce) return TwoShotAllReduce;
  if (op == kAllGather || op == kAllGatherV) return AllGather;
  if (op == kReduceScatter || op == kReduceScatterV) return ReduceScatter;
  return op == kAllToAll || op == kAllToAllV || op == kAllToAllVC ? AllToAll : nullptr;
}

}  // namespace

bool HasVectorKernel(OpType op) { return KernelOf(op) != nullptr; }

void MeshVectorKernel(ThreadPlan& plan) { KernelOf(plan.collective().op)(plan); }

void OneShotVectorKernel(ThreadPlan& plan) {
  const Cores cores(plan, 1);
  const uint64_t total = plan.collective().count * plan.element();
  InPasses(plan, total, RoomFor(plan, 1), [&](uint64_t offset, uint64_t bytes) {
    const auto read_of = [&](Rank, Rank) { return Copy{kOutput + offset, kCcl, bytes}; };
    plan.LocalCopy(0, {kCcl, kInput + offset, bytes});
    plan.LocalCopy(0, {kOutput + offset, kInput + offset, bytes});
    cores.Start();
    cores.ReadAndJoin(kReadReduce, read_of);
  });
}

}  // namespace hcclsim::whole_call
