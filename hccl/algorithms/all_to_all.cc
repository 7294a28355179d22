// AlltoAll with fewer peers at a time than the full mesh.
#include "hccl/algorithms/built_in.h"

namespace hcclsim::algorithms {

namespace {

// Serves the peers in `block`-sized runs of members: those of the own run `near` at a time, the
// others `far` at a time.
void InBatches(const Swap& swap, int block, size_t near, size_t far) {
  const int base = swap.group.me() / block * block;
  const int place = swap.group.me() % block;
  std::vector<Swap::Pair> pairs;
  for (int offset = 0; offset < swap.group.size(); offset += block) {
    for (int j = offset == 0 ? 1 : 0; j < block; ++j) {
      pairs.push_back(
          {base + offset + (place + j) % block, base - offset + (place - j + block) % block});
      if (pairs.size() < (offset == 0 ? near : far) && j < block - 1) continue;
      swap.Batch(pairs);
      pairs.clear();
    }
  }
}

void GroupedAllToAll(const Swap& swap) {
  const Chip chip = swap.group.plan().setting().chip;
  const Seating& seating = swap.group.seating();
  const auto without_rdma = static_cast<int>(
      chip == Chip::kA3 || chip == Chip::k950 ? seating.per_pod : seating.per_server);
  InBatches(swap, without_rdma, chip == Chip::k950 ? 16 : 8, 1);
}

// Each block first crosses its server to the device with its receiver's index, so that only equal
// indices talk between servers. Both halves of the CCL buffer hold one slot for each member.
void TwoLevelAllToAll(const Swap& swap) {
  const Group& group = swap.group;
  Plan& plan = group.plan();
  const int width = static_cast<int>(group.seating().per_server);
  const int height = group.size() / width;
  const int x = group.me() % width;
  const int y = group.me() / width;
  const auto at = [&](int column, int row) {
    return (row + height) % height * width + (column + width) % width;
  };
  const uint64_t slot =
      std::min(swap.blocks.largest(), SlotBytes(plan.setting(), static_cast<size_t>(group.size())));
  const auto slot_in = [&](Space space, int index) {
    return Place{space, static_cast<uint64_t>(index) * slot};
  };
  for (uint64_t done = 0; done < swap.blocks.largest(); done += slot) {
    const auto bytes = [&](int from, int to) {
      const uint64_t all = from == to ? 0 : swap.blocks.Bytes(group.member(from), group.member(to));
      return std::min(slot, all - std::min(all, done));
    };
    // One hop of the block from `from` to `to`; the hop from a member to itself is a local copy.
    const auto hop = [&](Verb verb, int peer, Place dst, Place src, int from, int to) {
      if (peer == group.me() && verb == Verb::kSend) return;
      plan.Add(peer == group.me() ? Verb::kLocalAfter : verb, group.member(peer), dst, src,
               bytes(from, to));
    };
    for (int to = 0; to < group.size(); ++to) {
      const Place input{Space::kInput,
                        swap.blocks.Source(plan.me(), group.member(to)).offset + done};
      plan.Add(Verb::kLocalBefore, plan.me(), slot_in(Space::kWork, to), input,
               bytes(group.me(), to));
    }
    for (int j = 0; j < width; ++j) {
      for (int row = 0; row < height; ++row) {
        hop(Verb::kSend, at(x + j, y), slot_in(Space::kScratch, at(x, row)),
            slot_in(Space::kWork, at(x + j, row)), group.me(), at(x + j, row));
        hop(Verb::kReceive, at(x - j, y), slot_in(Space::kScratch, at(x - j, row)),
            slot_in(Space::kWork, at(x, row)), at(x - j, y), at(x, row));
      }
    }
    group.EndStep();
    for (int k = 0; k < height; ++k) {
      for (int column = 0; column < width; ++column) {
        hop(Verb::kSend, at(x, y + k), slot_in(Space::kWork, at(column, y)),
            slot_in(Space::kScratch, at(column, y + k)), at(column, y), at(x, y + k));
      }
      for (int column = 0; column < width; ++column) {
        hop(Verb::kReceive, at(x, y - k), slot_in(Space::kWork, at(column, y - k)),
            slot_in(Space::kScratch, at(column, y)), at(column, y - k), group.me());
      }
      group.EndStep();
    }
    for (int from = 0; from < group.size(); ++from) {
      const Place output{Space::kOutput,
                         swap.blocks.Destination(group.member(from), plan.me()).offset + done};
      plan.Add(Verb::kLocalBefore, plan.me(), output, slot_in(Space::kWork, from),
               bytes(from, group.me()));
    }
    group.EndStep();
  }
}

}  // namespace

Algorithm Pairwise() {
  return {.name = "pairwise",
          .summary = "step k sends to r + k and receives from r - k",
          .all_to_all = [](const Swap& swap) { InBatches(swap, swap.group.size(), 1, 1); },
          .block_routing = BlockRouting::kDirectOneAtATime,
          .hccl_names = {.in_hccl_algo = "pairwise"}};
}

Algorithm Grouped() {
  return {.name = "grouped",
          .summary = "a full mesh in batches of 8 peers (16 on the 950), and of 1 over RDMA",
          .all_to_all = GroupedAllToAll,
          .block_routing = BlockRouting::kDirect};
}

Algorithm TwoLevel() {
  return {.name = "two_level",
          .summary = "inside each server first, then between equal device indices",
          .all_to_all = TwoLevelAllToAll,
          .block_routing = BlockRouting::kRelayed};
}

}  // namespace hcclsim::algorithms
