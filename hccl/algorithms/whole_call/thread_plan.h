// One member's whole call as steps on threads, the form of HCCL's 950 library and of AIV kernels.
//
// Thread 0 is the kernel's main thread. The CCL buffer is one area, Space::kWork, and peers touch
// nothing else. An algorithm does its own staging and its own passes.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "hccl/algorithms/swap.h"

namespace hcclsim {

inline Place operator+(Place place, uint64_t bytes) { return {place.space, place.offset + bytes}; }
inline bool operator==(Place a, Place b) { return a.space == b.space && a.offset == b.offset; }
inline constexpr Place kCcl = {Space::kWork, 0};
inline constexpr Place kInput = {Space::kInput, 0};
inline constexpr Place kOutput = {Space::kOutput, 0};

// A channel to another member.
struct Peer {
  Rank position = 0;
  bool over_switch = false;
  bool second_channel = false;  // for a pair that sends and receives on different threads
  uint8_t flags = 0;            // which pair of the channel's notifies carries the signals
};

struct Copy {
  Place dst;
  Place src;
  uint64_t bytes = 0;
};

struct ThreadStep {
  enum class Kind : uint8_t {
    kLocalCopy,
    kLocalReduce,
    kWrite,
    kWriteReduce,
    kReadReduce,
    kRead,
    kSignalReady,
    kAwaitReady,
    kSignalDone,
    kAwaitDone,
    kFork,  // This and the rest act on the threads from `first_other` on.
    kJoin,
    kRelease,  // lets a thread that is already forked go on
    // Two joins after which the threads go on. Each may come once between a fork and its join.
    kFirstCount,
    kSecondCount,
  };

  Kind kind = Kind::kLocalCopy;
  uint32_t thread = 0;
  Peer peer;
  uint32_t first_other = 0;
  uint32_t others = 0;
  Copy copy;
};

class ThreadPlan {
 public:
  using Kind = ThreadStep::Kind;

  struct Call {
    const Collective& collective;
    Chip chip = Chip::k950;
    std::span<const Rank> seats;  // all positions, server by server
    uint32_t per_server = 1;      // every run of this many seats shares a server
    bool several_servers = false;
    uint64_t ccl_bytes = 0;
    double clos_ports = 1;  // the rate of a device's Clos ports, in mesh links
    std::optional<double> split_ratio;
    const BlockMatrix* blocks = nullptr;  // for an operator that exchanges blocks
  };

  explicit ThreadPlan(const Call& call) : call_(call) {}

  void Reset(Rank position, uint32_t seat) {
    me_ = position;
    seat_ = seat;
    steps_.clear();
  }

  const Call& call() const { return call_; }
  const Collective& collective() const { return call_.collective; }
  Rank ranks() const { return static_cast<Rank>(call_.seats.size()); }
  Rank me() const { return me_; }
  uint32_t seat() const { return seat_; }
  uint64_t element() const { return SizeOf(collective().dtype); }
  const std::vector<ThreadStep>& steps() const { return steps_; }

  // Called by an algorithm whose least pass does not fit the CCL buffer.
  void Overflow() { overflows_ = true; }
  bool overflows() const { return overflows_; }
  bool reduces_on_arrival() const { return reduces_on_arrival_; }
  // With `only_first_pass`, an algorithm plans one pass and notes how many there would be.
  bool only_first_pass = false;
  uint64_t passes = 1;

  // A move of no bytes, or a copy of a place onto itself, adds nothing.
  void LocalCopy(uint32_t thread, Copy copy) {
    if (copy.dst != copy.src) AddMove(Kind::kLocalCopy, thread, {}, copy);
  }
  void LocalReduce(uint32_t thread, Copy copy) { AddMove(Kind::kLocalReduce, thread, {}, copy); }

  // Forks, or joins, the `others` threads after `thread`.
  void Fork(uint32_t thread, uint32_t others) { Sync(Kind::kFork, thread, thread + 1, others); }
  void Join(uint32_t thread, uint32_t others) { Sync(Kind::kJoin, thread, thread + 1, others); }
  void Sync(Kind kind, uint32_t thread, uint32_t first_other, uint32_t others) {
    if (others > 0) steps_.push_back({kind, thread, {}, first_other, others});
  }

  // Moves `copies` between this member and `active`, while `passive` does the same with this
  // member's CCL buffer. Either may be absent. The owner of the buffer signals that it is ready,
  // and the other side that it is done.
  void Exchange(uint32_t thread, Kind move, std::optional<Peer> active, std::optional<Peer> passive,
                std::span<const Copy> copies) {
    if (passive) Signal(Kind::kSignalReady, thread, *passive);
    if (active) {
      Signal(Kind::kAwaitReady, thread, *active);
      for (const Copy& copy : copies) AddMove(move, thread, *active, copy);
      Signal(Kind::kSignalDone, thread, *active);
    }
    if (passive) Signal(Kind::kAwaitDone, thread, *passive);
    reduces_on_arrival_ = reduces_on_arrival_ || move == Kind::kWriteReduce;
  }
  void Swap(uint32_t thread, Kind move, Peer peer, Copy copy) {
    Exchange(thread, move, peer, peer, {&copy, 1});
  }
  void Access(uint32_t thread, Kind move, Peer peer, Copy copy) {
    Exchange(thread, move, peer, std::nullopt, {&copy, 1});
  }
  void LetAccess(uint32_t thread, Peer peer) {
    Exchange(thread, Kind::kLocalCopy, std::nullopt, peer, {});
  }

  // The parts of an Exchange, for an algorithm that orders them itself.
  void Signal(Kind kind, uint32_t thread, Peer peer) { steps_.push_back({kind, thread, peer}); }
  void AddMove(Kind kind, uint32_t thread, Peer peer, Copy copy) {
    if (copy.bytes > 0) steps_.push_back({kind, thread, peer, 0, 0, copy});
  }

 private:
  Call call_;
  Rank me_ = 0;
  uint32_t seat_ = 0;
  std::vector<ThreadStep> steps_;
  bool overflows_ = false;
  bool reduces_on_arrival_ = false;
};

}  // namespace hcclsim
