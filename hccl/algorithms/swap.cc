#include "hccl/algorithms/swap.h"

namespace hcclsim {

std::vector<Rank> DistancesOf(const Collective& collective, Rank ranks) {
  const OpType op = collective.op;
  const bool in_pairs = op == OpType::kSend || op == OpType::kRecv || op == OpType::kBatchSendRecv;
  const bool has_matrix = !collective.pair_counts.empty() || !collective.counts.empty();
  std::vector<bool> used(ranks, !in_pairs || !has_matrix);
  const auto add = [&](size_t from, size_t to, uint64_t count) {
    if (count > 0) used[(to + ranks - from) % ranks] = true;
  };
  for (const auto& [from, to, count] : collective.pair_counts) add(from, to, count);
  for (size_t index = 0; in_pairs && index < collective.counts.size(); ++index) {
    add(index / ranks, index % ranks, collective.counts[index]);
  }
  std::vector<Rank> distances;
  for (Rank distance = 1; distance < ranks; ++distance) {
    if (used[distance]) distances.push_back(distance);
  }
  return distances;
}

BlockMatrix::BlockMatrix(const Collective& collective, Rank ranks)
    : ranks_(ranks), distances_(DistancesOf(collective, ranks)) {
  const uint64_t element = SizeOf(collective.dtype);
  if (!collective.pair_counts.empty()) {
    std::vector<uint64_t> sent(ranks);
    std::vector<uint64_t> received(ranks);
    takes_part_.resize(ranks);
    for (const auto& [from, to, count] : collective.pair_counts) {
      sparse_[{from, to}] = {count * element, sent[from], received[to]};
      sent[from] += count * element;
      received[to] += count * element;
      takes_part_[from] = takes_part_[to] = true;
      largest_ = std::max(largest_, count * element);
    }
  } else if (!collective.counts.empty()) {
    dense_.resize(size_t{ranks} * ranks);
    for (Rank rank = 0; rank < ranks; ++rank) {
      const std::vector<Extent> sent = SentBlocks(collective, ranks, rank);
      const std::vector<Extent> received = ReceivedBlocks(collective, ranks, rank);
      for (Rank peer = 0; peer < ranks; ++peer) {
        Block& block = dense_[size_t{rank} * ranks + peer];
        block.bytes = sent[peer].bytes;
        block.source = sent[peer].offset;
        dense_[size_t{peer} * ranks + rank].destination = received[peer].offset;
        largest_ = std::max(largest_, block.bytes);
      }
    }
  } else {
    largest_ = collective.count * element;
  }
}

void Swap::Batch(std::span<const Pair> pairs) const {
  if (pairs.empty()) return;
  Plan& plan = group.plan();
  const Plan::Setting& setting = plan.setting();
  const Rank me = plan.me();
  const uint64_t slot = setting.zero_copy ? UINT64_MAX / 2 : SlotBytes(setting, pairs.size());
  for (uint64_t done = 0, left = 1; left > 0; done += slot) {
    left = 0;
    for (size_t index = 0; index < pairs.size(); ++index) {
#pragma GCC unroll 2
      for (const Verb verb : {Verb::kSend, Verb::kReceive}) {
        const bool sends = verb == Verb::kSend;
        const Rank peer = group.member(sends ? pairs[index].to : pairs[index].from);
        const Rank from = sends ? me : peer;
        const Rank to = sends ? peer : me;
        if (blocks.Bytes(from, to) <= done) continue;
        const uint64_t bytes = std::min(slot, blocks.Bytes(from, to) - done);
        left += blocks.Bytes(from, to) - done - bytes;
        const Place input{Space::kInput, blocks.Source(from, to).offset + done};
        const Place output{Space::kOutput, blocks.Destination(from, to).offset + done};
        if (setting.zero_copy) {
          plan.Add(verb, peer, output, input, bytes);
          continue;
        }
        // The side that a peer touches is staged, and so are both sides of an RDMA transfer.
        const bool pulls = plan.Pulls(peer);
        const bool stages_source = pulls || setting.transport(me, peer) == Transport::kRdma;
        const Place src = stages_source ? Place{Space::kWork, index * slot} : input;
        const Place dst = pulls ? output : Place{Space::kScratch, index * slot};
        if (sends && stages_source) plan.Add(Verb::kLocalBefore, me, src, input, bytes);
        plan.Add(verb, peer, dst, src, bytes);
        if (!sends && !pulls) plan.Add(Verb::kLocalAfter, me, output, dst, bytes);
      }
    }
    plan.EndStep();
  }
}

uint64_t SlotBytes(const Plan::Setting& setting, size_t slots) {
  const uint64_t even = setting.buffsize / slots;
  const uint64_t alignment = even >= 4 * setting.alignment ? setting.alignment : 16;
  return even / alignment * alignment;
}

}  // namespace hcclsim
