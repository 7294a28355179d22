// Writes what the CCU does as ordinary tasks, and keeps the bits and variables that kernels share.
//
// A signal is a count notify. A move in flight has a stream to itself, which starts at the move's
// instruction and ends by setting the move's bits. That stream serves another move only after a
// wait for those bits, so it adds no ordering. A shared variable is 8 bytes of a buffer, so its
// races are found like any other.
#pragma once

#include <absl/container/node_hash_map.h>

#include <deque>

#include "simulator/runtime/ccu/step.h"

namespace hcclsim::ccu {

// The names of the buffers that stand for the CCU's own state start with these.
inline constexpr std::string_view kVariableBuffer = "ccu_variable";
inline constexpr std::string_view kKernelsBuffer = "ccu_kernels";

// The content of a register.
struct Value {
  uint64_t number = 0;
  bool written = false;
  // If not, where a register without a value was first read, and that register if it is shared.
  SiteId first_read = 0;
  const Shared* variable = nullptr;
};

// A stream for moves to one peer over one link, or for local ones.
struct Mover {
  Thread thread = 0;
  QueueId queue = kNoId;
  uint64_t route = 0;
};

// A stream that issues instructions: a mission, or one copy of a loop.
struct Sequencer {
  Rank rank = 0;
  Thread thread = 0;
  bool waiting = false;     // its latest task is a wait that has not passed
  std::vector<Mover> idle;  // all that these did is ordered before its next task
};

class TaskWriter {
 public:
  explicit TaskWriter(Host& host) : host_(host) {}

  Host& host() { return host_; }
  const Cluster& cluster() { return host_.builder().cluster(); }
  uint64_t tasks() const { return tasks_; }  // written so far
  // The most streams that one rank has been given. The device has none of them.
  uint64_t MostStreams() const;
  bool HasMovesInFlight(Rank rank) { return ranks_[rank].moves_in_flight > 0; }
  // Its figures time the tasks from here on.
  void SetMode(ExpansionMode mode) { writer().SetMode(mode); }

  Sequencer NewSequencer(Rank rank, std::string label);
  Address NewBuffer(Rank rank, std::string_view family, std::string label, uint64_t bytes);
  void GrowBuffer(Address base, uint64_t bytes) { writer().GrowBuffer(BufferOf(base), bytes); }

  void RecordEvent(Thread thread, SiteId site, EventId event);
  void WaitForEvent(Thread thread, SiteId site, EventId event);
  // What `to` does next comes after what `from` has done.
  void Order(Thread from, Thread to, SiteId site);
  void Spend(Thread thread, SiteId site, std::string activity, Picoseconds time);
  // kHostRead or kHostWrite. It takes no time and moves no bytes.
  void Access(Thread thread, SiteId site, Kind kind, Range range);

  uint16_t BitsOf(const Shared& signal, uint32_t offset) { return SignalOf(signal, offset).bits; }
  void Record(Thread thread, SiteId site, const Shared& signal, uint32_t offset, uint16_t mask);
  // False until the bits are set; call it again then.
  bool Wait(Sequencer& sequencer, SiteId site, const Shared& signal, uint32_t offset,
            uint16_t mask);
  // Starts a move or a reduction. Until it is awaited, it counts in `buffer_moves` if it has a
  // buffer of the CCU at one end.
  absl::Status Start(Sequencer& sequencer, const Step& step, const Pass& pass,
                     uint64_t& buffer_moves);

  Value Read(Thread thread, SiteId site, const Shared& variable);
  void Write(Thread thread, SiteId site, const Shared& variable, Value value);
  // Writes a peer's variable and then sets its bits, beside all else that the sequencer does.
  void Send(const Sequencer& sequencer, SiteId site, const Shared& variable, Value value,
            const Shared& signal, uint16_t mask);

 private:
  struct Move {
    Mover mover;
    uint16_t mask = 0;
    uint64_t* counted_in = nullptr;
  };
  struct Signal {
    NotifyId notify = kNoId;
    uint16_t bits = 0;
    std::vector<Move> moves;  // that set them
  };
  struct Variable {
    Address address = 0;
    Value value;
  };
  struct RankState {
    uint32_t streams = 0;
    uint32_t notifies = 0;
    uint64_t moves_in_flight = 0;
    absl::flat_hash_map<std::string_view, uint32_t> buffers;  // by family
  };
  using Key = std::pair<uint64_t, uint32_t>;  // a bank and an index

  ScheduleWriter& writer() { return host_.builder().writer(); }
  void Append(Thread thread, SiteId site, Task task);
  Thread NewThread(Rank rank, std::string label);
  Signal& SignalOf(const Shared& signal, uint32_t offset);
  Variable& VariableOf(const Shared& variable);
  Mover TakeMover(Sequencer& sequencer, const Channel* channel);
  void AppendMove(const Mover& mover, const Step& step, const Pass& pass);
  void AppendBufferReduce(Thread thread, const Step& step, const Pass& pass);

  Host& host_;
  uint64_t tasks_ = 0;
  absl::node_hash_map<Rank, RankState> ranks_;
  absl::node_hash_map<Key, Signal> signals_;
  absl::node_hash_map<Key, Variable> variables_;
  // Two sends with the same variable and bits need a wait between them, so they can share a stream.
  absl::flat_hash_map<std::tuple<Address, NotifyId, uint16_t>, Thread> senders_;
};

}  // namespace hcclsim::ccu
