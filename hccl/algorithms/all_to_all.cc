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
// indices talk between servers. A round moves one slot of every block: from the input to the first
// half of the CCL buffer, within the server to the second half, to the first half of its receiver,
// and to the output.
class Relay {
 public:
  // With `overlapped`, blocks arrive while others have yet to leave, so they need their own slots.
  Relay(const Swap& swap, bool overlapped)
      : group_(swap.group),
        blocks_(swap.blocks),
        plan_(group_.plan()),
        first_arrival_(overlapped ? group_.size() : 0),
        slot_(std::min(blocks_.largest(),
                       SlotBytes(plan_.setting(),
                                 static_cast<size_t>(group_.size()) * (overlapped ? 2 : 1)))) {}

  int servers() const { return height_; }

  void InRounds(absl::FunctionRef<void()> steps) {
    for (done_ = 0; done_ < blocks_.largest(); done_ += slot_) {
      for (int to = 0; to < group_.size(); ++to) {
        const Place input{Space::kInput,
                          blocks_.Source(plan_.me(), group_.member(to)).offset + done_};
        plan_.Add(Verb::kLocalBefore, plan_.me(), SlotIn(Space::kWork, to), input,
                  Bytes(group_.me(), to));
      }
      steps();
      for (int from = 0; from < group_.size(); ++from) {
        const Place output{Space::kOutput,
                           blocks_.Destination(group_.member(from), plan_.me()).offset + done_};
        plan_.Add(Verb::kLocalBefore, plan_.me(), output, Arrival(from), Bytes(from, group_.me()));
      }
      group_.EndStep();
    }
  }

  // Within the own server, the blocks for `count` servers, starting `first` after it.
  void WithinServer(int first, int count) const {
    for (int j = 0; j < width_; ++j) {
      for (int row = y_ + first; row < y_ + first + count; ++row) {
        Hop(Verb::kSend, At(x_ + j, y_), SlotIn(Space::kScratch, At(x_, row)),
            SlotIn(Space::kWork, At(x_ + j, row)), group_.me(), At(x_ + j, row));
        Hop(Verb::kReceive, At(x_ - j, y_), SlotIn(Space::kScratch, At(x_ - j, row)),
            SlotIn(Space::kWork, At(x_, row)), At(x_ - j, y_), At(x_, row));
      }
    }
  }

  // To the server `k` after the own, and from the one `k` before it.
  void BetweenServers(int k) const {
    for (int column = 0; column < width_; ++column) {
      Hop(Verb::kSend, At(x_, y_ + k), Arrival(At(column, y_)),
          SlotIn(Space::kScratch, At(column, y_ + k)), At(column, y_), At(x_, y_ + k));
    }
    for (int column = 0; column < width_; ++column) {
      Hop(Verb::kReceive, At(x_, y_ - k), Arrival(At(column, y_ - k)),
          SlotIn(Space::kScratch, At(column, y_)), At(column, y_ - k), group_.me());
    }
  }

 private:
  int At(int column, int row) const {
    return (row + height_) % height_ * width_ + (column + width_) % width_;
  }
  Place SlotIn(Space space, int index) const {
    return {space, static_cast<uint64_t>(index) * slot_};
  }
  Place Arrival(int from) const { return SlotIn(Space::kWork, first_arrival_ + from); }
  uint64_t Bytes(int from, int to) const {
    const uint64_t all = from == to ? 0 : blocks_.Bytes(group_.member(from), group_.member(to));
    return std::min(slot_, all - std::min(all, done_));
  }
  // One hop of the block from `from` to `to`; the hop from a member to itself is a local copy.
  void Hop(Verb verb, int peer, Place dst, Place src, int from, int to) const {
    const bool local = peer == group_.me();
    if (local && verb == Verb::kSend) return;
    plan_.Add(local ? Verb::kLocalAfter : verb, group_.member(peer), dst, src, Bytes(from, to));
  }

  const Group& group_;
  const BlockMatrix& blocks_;
  Plan& plan_;
  const int width_ = static_cast<int>(group_.seating().per_server);
  const int height_ = group_.size() / width_;
  const int x_ = group_.me() % width_;
  const int y_ = group_.me() / width_;
  const int first_arrival_;
  const uint64_t slot_;
  uint64_t done_ = 0;  // of each block
};

void TwoLevelAllToAll(const Swap& swap) {
  Relay relay(swap, /*overlapped=*/false);
  relay.InRounds([&] {
    // Servers in the order of their slots, which makes long runs.
    relay.WithinServer(-swap.group.me() / static_cast<int>(swap.group.seating().per_server),
                       relay.servers());
    swap.group.EndStep();
    for (int k = 0; k < relay.servers(); ++k) {
      relay.BetweenServers(k);
      swap.group.EndStep();
    }
  });
}

}  // namespace

// While one server's blocks leave, the mesh collects those of the next. The own server comes last.
void PipelineAllToAll(const Swap& swap) {
  Relay relay(swap, /*overlapped=*/true);
  relay.InRounds([&] {
    for (int k = 1; k <= relay.servers(); ++k) {
      if (k > 1) relay.BetweenServers(k - 1);
      relay.WithinServer(k, 1);
      swap.group.EndStep();
    }
    relay.BetweenServers(0);
    swap.group.EndStep();
  });
}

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
