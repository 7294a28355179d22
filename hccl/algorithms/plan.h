// What one rank does in a collective, step by step, before it is lowered to tasks.
//
// The transfers of a step run at once, and a rank finishes a step before it starts the next. Both
// ends of a transfer list it, in the same order. Peers are positions in the communicator.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "tasks/collective.h"

namespace hcclsim {

// kWork holds the vector that an algorithm works on, and kScratch is the CCL buffer's second half.
enum class Space : uint8_t { kWork, kScratch, kInput, kOutput };

struct Place {
  Space space = Space::kWork;
  uint64_t offset = 0;
};

enum class Combine : uint8_t { kCopy, kReduce };

// In the order in which they run within a step; the middle three run at once.
enum class Verb : uint8_t { kLocalBefore, kSend, kReceive, kLocalBeside, kLocalAfter };

struct Action {
  uint64_t src = 0;  // on the sender
  uint64_t dst = 0;  // on the receiver
  uint64_t bytes = 0;
  Rank peer = 0;
  uint32_t step = 0;
  Space src_space = Space::kWork;
  Space dst_space = Space::kWork;
  Verb verb = Verb::kSend;
  Combine combine = Combine::kCopy;
};

class Plan {
 public:
  // What the call and its links allow.
  struct Setting {
    uint64_t buffsize = 0;     // of kScratch, and of kWork when it is staged
    uint64_t alignment = 128;  // of large slices
    double split_ratio = 0.5;  // of the parallel algorithm
    Chip chip = Chip::kIdeal;
    bool deterministic = false;
    bool zero_copy = false;
    // Both take two positions. The first is empty when every pair can.
    std::function<bool(Rank, Rank)> reduces_inline;
    std::function<Transport(Rank, Rank)> transport;
    bool sdma_pulls = false;
  };

  explicit Plan(Setting setting) : setting_(std::move(setting)) {}

  // Starts afresh for `me`. The first `vector_bytes` of kScratch are kept for operands that cannot
  // be reduced on arrival, each at its own offset; slots lie above them.
  void Reset(Rank me, uint64_t vector_bytes);

  const Setting& setting() const { return setting_; }
  Rank me() const { return me_; }
  bool ReducesInline(Rank peer) const {
    return !setting_.reduces_inline || setting_.reduces_inline(me_, peer);
  }
  bool Pulls(Rank peer) const {
    return setting_.sdma_pulls && setting_.transport(me_, peer) == Transport::kSdma;
  }

  // Nothing is added for 0 bytes, and an action that continues the one before joins it.
  [[gnu::always_inline]] void Add(Verb verb, Rank peer, Place dst, Place src, uint64_t bytes,
                                  Combine combine = Combine::kCopy) {
    if (bytes == 0) return;
    Action action{src.offset, dst.offset, bytes, peer, step_, src.space, dst.space, verb, combine};
    if (actions_.size() > branch_start_ && Continues(actions_.back(), action)) {
      actions_.back().bytes += bytes;
    } else {
      actions_.emplace_back() = action;  // push_back would pass it through memory.
    }
  }
  void EndStep(uint32_t steps = 1) { step_ += steps; }

  // Slot `index` of `bytes` each, in this branch's share of the scratch space.
  Place Slot(uint32_t index, uint64_t bytes);
  // Notes a use of the scratch space that ends at `end`.
  void UseScratch(uint64_t end) { overflows_ = overflows_ || end > setting_.buffsize; }
  bool overflows() const { return overflows_; }

  // Runs the branches side by side: step k of each becomes one step. Ranks that exchange data in a
  // branch must number its steps alike.
  void Concurrently(uint32_t branches, absl::FunctionRef<void(uint32_t)> branch);
  // Adds what `body` would add, backwards: each transfer goes the other way, as a copy.
  void Mirror(absl::FunctionRef<void()> body);
  bool mirroring() const { return mirroring_; }

  std::vector<Action>& actions() { return actions_; }

 private:
  static bool Continues(const Action& a, const Action& b) {
    return a.step == b.step && a.verb == b.verb && a.peer == b.peer && a.combine == b.combine &&
           a.src_space == b.src_space && a.dst_space == b.dst_space && a.src + a.bytes == b.src &&
           a.dst + a.bytes == b.dst;
  }
  void SortByStep(size_t from);

  Setting setting_;
  Rank me_ = 0;
  std::vector<Action> actions_;
  size_t branch_start_ = 0;
  uint32_t step_ = 0;
  Extent slots_;
  bool overflows_ = false;
  bool mirroring_ = false;
};

}  // namespace hcclsim
