#include "hccl/algorithms/whole_call/exchanges.h"

#include "hccl/algorithms/whole_call/phases.h"

namespace hcclsim::whole_call {
namespace {

using enum ThreadStep::Kind;

constexpr uint32_t kMostPeersAtOnce = 16;

// The part of a block that belongs to the pass from `offset`.
uint64_t PieceBytes(uint64_t block, uint64_t offset, uint64_t most) {
  return std::min(most, block - std::min(block, offset));
}

// The peers at equal distance to the left and to the right have slots, and threads, that mirror
// each other. A thread serves its peers in order of distance.
void AllToAllPass(ThreadPlan& plan, uint32_t slots, uint64_t offset, uint64_t slot_bytes) {
  const BlockMatrix& blocks = *plan.call().blocks;
  const Rank me = plan.me();
  const Rank ranks = plan.ranks();
  const auto serve = [&](Rank peer, uint32_t slot, uint32_t peers_slot) {
    const Copy out = {kCcl + peers_slot * slot_bytes, blocks.Source(me, peer) + offset,
                      PieceBytes(blocks.Bytes(me, peer), offset, slot_bytes)};
    const Copy in = {blocks.Destination(peer, me) + offset, kCcl + slot * slot_bytes,
                     PieceBytes(blocks.Bytes(peer, me), offset, slot_bytes)};
    const auto if_any = [&](const Copy& copy) {
      return copy.bytes > 0 ? std::optional(Peer{peer}) : std::nullopt;
    };
    plan.Exchange(1 + slot, kWrite, if_any(out), if_any(in), {&out, 1});
    plan.LocalCopy(1 + slot, in);
  };
  plan.Fork(0, slots);
  plan.LocalCopy(0, {blocks.Destination(me, me) + offset, blocks.Source(me, me) + offset,
                     PieceBytes(blocks.Bytes(me, me), offset, slot_bytes)});
  const uint32_t pairs = (slots + 1) / 2;
  for (Rank distance = 1; 2 * distance < ranks; ++distance) {
    const uint32_t left = pairs - 1 - (distance - 1) % pairs;
    const uint32_t right = pairs + (distance - 1) % pairs;
    serve((me + ranks - distance) % ranks, left, right);
    serve((me + distance) % ranks, right, left);
  }
  if (ranks % 2 == 0) serve((me + ranks / 2) % ranks, 0, 0);
  plan.Join(0, slots);
}

void AllToAll(ThreadPlan& plan) {
  const BlockMatrix& blocks = *plan.call().blocks;
  const uint32_t slots = std::min(kMostPeersAtOnce, plan.ranks() - 1);
  const uint64_t slot_bytes =
      std::min(kMostUbBytes, plan.call().ccl_bytes / std::max(slots, 1U) / 128 * 128);
  uint64_t longest = 0;
  for (Rank peer = 0; peer < plan.ranks(); ++peer) {
    longest = std::max({longest, blocks.Bytes(plan.me(), peer), blocks.Bytes(peer, plan.me())});
  }
  InPasses(plan, longest, slot_bytes,
           [&](uint64_t offset, uint64_t) { AllToAllPass(plan, slots, offset, slot_bytes); });
}

// A plain send is written into the receiver's CCL buffer. In a batch, the receiver reads it from
// the sender's.
void MoveBlock(ThreadPlan& plan, uint32_t thread, Rank sender, Rank receiver) {
  const BlockMatrix& blocks = *plan.call().blocks;
  const bool sends = sender == plan.me();
  const bool is_read = plan.collective().op == OpType::kBatchSendRecv;
  const Peer peer = {.position = sends ? receiver : sender, .second_channel = sender < receiver};
  InPasses(plan, blocks.Bytes(sender, receiver), std::min(kMostUbBytes, plan.call().ccl_bytes),
           [&](uint64_t offset, uint64_t bytes) {
             const Copy in = {kCcl, blocks.Source(sender, receiver) + offset, bytes};
             const Copy out = {blocks.Destination(sender, receiver) + offset, kCcl, bytes};
             if (sends != is_read) {
               plan.Access(thread, is_read ? kRead : kWrite, peer, is_read ? out : in);
               return;
             }
             if (sends) plan.LocalCopy(thread, in);
             plan.LetAccess(thread, peer);
             if (!sends) plan.LocalCopy(thread, out);
           });
}

// Sends and receives have a thread each. Both go in order of distance from sender to receiver, so
// that no cycle of members waits.
void SendsAndReceives(ThreadPlan& plan) {
  const BlockMatrix& blocks = *plan.call().blocks;
  const Rank me = plan.me();
  const Rank ranks = plan.ranks();
  if (!blocks.TakesPart(me)) return;
  std::vector<Rank> receivers;
  std::vector<Rank> senders;
  for (Rank distance = 1; distance < ranks; ++distance) {
    const Rank before = (me + ranks - distance) % ranks;
    const Rank after = (me + distance) % ranks;
    if (blocks.Bytes(me, before) > 0) receivers.push_back(before);
    if (blocks.Bytes(after, me) > 0) senders.push_back(after);
  }
  plan.LocalCopy(0, {blocks.Destination(me, me), blocks.Source(me, me), blocks.Bytes(me, me)});
  if (senders.empty() && receivers.empty()) return;
  const bool is_batch = plan.collective().op == OpType::kBatchSendRecv;
  const uint32_t workers = is_batch || (!senders.empty() && !receivers.empty()) ? 1 : 0;
  plan.Fork(0, workers);
  for (const Rank receiver : receivers) MoveBlock(plan, 0, me, receiver);
  for (const Rank sender : senders) MoveBlock(plan, workers, sender, me);
  plan.Join(0, workers);
}

}  // namespace

void ExchangeBlocks(ThreadPlan& plan) {
  const OpType op = plan.collective().op;
  const bool is_all_to_all =
      op == OpType::kAllToAll || op == OpType::kAllToAllV || op == OpType::kAllToAllVC;
  is_all_to_all ? AllToAll(plan) : SendsAndReceives(plan);
}

}  // namespace hcclsim::whole_call
