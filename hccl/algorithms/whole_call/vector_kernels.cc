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

// Each distance between two members has `per_peer` cores, which divide its block. With more members
// than cores, a core serves several distances. Distance 0 is the member itself.
class Cores {
 public:
  Cores(ThreadPlan& plan, uint32_t per_peer)
      : plan_(plan), per_peer_(per_peer), count_(std::min(plan.ranks() * per_peer, kMostCores)) {}

  void Start() const { plan_.Fork(0, count_ - 1); }
  void Join() const { plan_.Join(0, count_ - 1); }
  // The other cores wait for what core 0 has done so far.
  void Release() const { plan_.Sync(kRelease, 0, 1, count_ - 1); }

  // Copies into the CCL buffer what each peer will read.
  void Stage(absl::FunctionRef<Copy(Rank reader)> copy_for) const {
    ForEachPeer([&](const Duty& duty) {
      plan_.LocalCopy(duty.core, PartOf(copy_for(duty.reader.position), duty.part));
    });
  }
  void CopyOwnBlock(Copy copy) const {
    for (uint32_t part = 0; part < per_peer_; ++part) plan_.LocalCopy(part, PartOf(copy, part));
  }

  // Tells the peers that their data is staged, and reads theirs. `flags` keeps apart the signals of
  // two reads of one pass.
  void Read(ThreadStep::Kind kind, ReadOf read_of, uint8_t flags = 0) const {
    Signal(kSignalReady, read_of, flags);
    Signal(kAwaitReady, read_of, flags);
    ForEachPeer([&](const Duty& duty) {
      plan_.AddMove(kind, duty.core, duty.owner,
                    PartOf(read_of(duty.owner.position, plan_.me()), duty.part));
    });
  }

  // Joins the cores, and waits until every peer has read this member's data. In one server, only
  // HCOMM's AlltoAll has that wait; its other kernels use two buffers in turn. A schedule must stay
  // valid when it is repeated, so here they wait too, but their signals travel during the join.
  void Finish(ReadOf read_of) const {
    const bool cores_wait = plan_.call().several_servers || plan_.call().blocks != nullptr;
    Signal(kSignalDone, read_of, 0);
    if (cores_wait) Signal(kAwaitDone, read_of, 0);
    Join();
    if (!cores_wait) Signal(kAwaitDone, read_of, 0, /*on_first_core=*/true);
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
      visit({index % count_,
             index % per_peer_,
             {(plan_.me() + distance) % ranks},
             {(plan_.me() + ranks - distance) % ranks}});
    }
  }

  Copy PartOf(Copy whole, uint32_t part) const {
    const EvenCut cut(whole.bytes + kCoreAlignment - 1, per_peer_, kCoreAlignment);
    const uint64_t offset = std::min(whole.bytes, cut.Offset(part));
    return {whole.dst + offset, whole.src + offset, std::min(cut.largest(), whole.bytes - offset)};
  }

  // An empty part has no signals.
  void Signal(ThreadStep::Kind kind, ReadOf read_of, uint8_t flags,
              bool on_first_core = false) const {
    const bool as_owner = kind == kSignalReady || kind == kAwaitDone;
    ForEachPeer([&](const Duty& duty) {
      Peer peer = as_owner ? duty.reader : duty.owner;
      const Copy read =
          as_owner ? read_of(plan_.me(), peer.position) : read_of(peer.position, plan_.me());
      peer.flags = static_cast<uint8_t>(flags + duty.part);
      if (PartOf(read, duty.part).bytes > 0)
        plan_.Signal(kind, on_first_core ? 0 : duty.core, peer);
    });
  }

  ThreadPlan& plan_;
  uint32_t per_peer_;
  uint32_t count_;
};

// HCOMM's rule for AllGather and ReduceScatter.
uint32_t CoresPerPeer(const ThreadPlan& plan, uint64_t block) {
  if (!plan.call().several_servers || block < uint64_t{28} * 1024) return 1;
  return std::clamp(kMostCores / plan.ranks(), 1U, block < uint64_t{112} * 1024 ? 2U : 4U);
}

// A kernel stages in the first half of the CCL buffer.
uint64_t RoomFor(const ThreadPlan& plan, uint64_t slots) {
  return plan.call().ccl_bytes / 2 / slots;
}

// What a pass at `offset` takes of a block.
uint64_t BytesInPass(uint64_t block, uint64_t offset, uint64_t most) {
  return std::min(most, block - std::min(block, offset));
}

void AllGather(ThreadPlan& plan) {
  const std::vector<Extent> blocks = BlocksOf(plan.collective(), plan.ranks());
  const uint64_t longest = std::ranges::max(blocks, {}, &Extent::bytes).bytes;
  const Cores cores(plan, CoresPerPeer(plan, longest));
  InPasses(plan, longest, RoomFor(plan, 1), [&](uint64_t offset, uint64_t bytes) {
    const auto read_of = [&](Rank owner, Rank) {
      return Copy{kOutput + blocks[owner].offset + offset, kCcl,
                  BytesInPass(blocks[owner].bytes, offset, bytes)};
    };
    const Copy own = read_of(plan.me(), plan.me());
    plan.LocalCopy(0, {kCcl, kInput + offset, own.bytes});
    cores.Start();
    cores.CopyOwnBlock({own.dst, kInput + offset, own.bytes});
    cores.Read(kRead, read_of);
    cores.Finish(read_of);
  });
}

void ReduceScatter(ThreadPlan& plan) {
  const std::vector<Extent> blocks = BlocksOf(plan.collective(), plan.ranks());
  const uint64_t longest = std::ranges::max(blocks, {}, &Extent::bytes).bytes;
  const Cores cores(plan, CoresPerPeer(plan, longest));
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
    cores.Read(kReadReduce, read_of);
    cores.Finish(read_of);
  });
}

void TwoShotAllReduce(ThreadPlan& plan) {
  const Cores cores(plan, 1);
  const uint64_t total = plan.collective().count * plan.element();
  InPasses(plan, total, RoomFor(plan, 1), [&](uint64_t offset, uint64_t bytes) {
    const EvenCut cut(bytes + kCoreAlignment - 1, plan.ranks(), kCoreAlignment);
    const auto slice = [&](Place dst, Place src, Rank member) {
      const uint64_t at = cut.Offset(member);
      return Copy{dst + at, src + at, BytesInPass(bytes, at, cut.largest())};
    };
    const auto staging_for = [&](Rank reader) { return slice(kCcl, kInput + offset, reader); };
    const auto result_of = [&](Rank owner, Rank) { return slice(kOutput + offset, kCcl, owner); };
    cores.Start();
    cores.Stage(staging_for);
    plan.LocalCopy(0, staging_for(plan.me()));
    if (plan.call().several_servers) cores.Join();  // That kernel has a barrier of all cores.
    cores.Release();
    cores.Read(
        kReadReduce, [&](Rank, Rank reader) { return slice(kCcl, kCcl, reader); }, /*flags=*/1);
    cores.Join();
    cores.Start();
    cores.CopyOwnBlock(result_of(plan.me(), plan.me()));
    cores.Read(kRead, result_of);
    cores.Finish(result_of);
  });
}

void AllToAll(ThreadPlan& plan) {
  const BlockMatrix& blocks = *plan.call().blocks;
  const Rank me = plan.me();
  if (!blocks.TakesPart(me)) return;
  const bool divides_blocks = plan.collective().op == kAllToAllV && plan.call().chip == Chip::kA3 &&
                              !plan.call().several_servers;
  const Cores cores(plan, divides_blocks ? std::clamp(kMostCores / plan.ranks(), 1U, 4U) : 1);
  InPasses(plan, blocks.largest(), RoomFor(plan, plan.ranks()),
           [&](uint64_t offset, uint64_t bytes) {
             const auto read_of = [&](Rank owner, Rank reader) {
               return Copy{blocks.Destination(owner, reader) + offset, kCcl + reader * bytes,
                           BytesInPass(blocks.Bytes(owner, reader), offset, bytes)};
             };
             const Copy own = read_of(me, me);
             cores.Start();
             cores.CopyOwnBlock({own.dst, blocks.Source(me, me) + offset, own.bytes});
             cores.Stage([&](Rank reader) {
               const Copy read = read_of(me, reader);
               return Copy{read.src, blocks.Source(me, reader) + offset, read.bytes};
             });
             cores.Read(kRead, read_of);
             cores.Finish(read_of);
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
    cores.Read(kReadReduce, read_of);
    cores.Finish(read_of);
  });
}

}  // namespace hcclsim::whole_call
