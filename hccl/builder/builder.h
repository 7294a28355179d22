// Writes a collective the way that a custom HCCL operator does, and lowers each call to the tasks
// of the link at hand. The primitives mirror Hcomm*OnThread: the thread first, then the channel,
// then the destination before the source. Sizes are bytes.
//
//   ScheduleBuilder builder(cluster);
//   Invocation call = *builder.WorldCall(collective);
//   builder.BeginCall(call, "my algorithm");
//   ...  // for each rank: Connect, Write, Record, Wait
//   builder.EndCall(call);
//   Schedule schedule = std::move(builder).Finish();
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>

#include "hccl/builder/channel_table.h"
#include "hccl/cluster/cluster.h"
#include "tasks/schedule_writer.h"

namespace hcclsim {

using Thread = StreamId;

inline constexpr uint64_t kDefaultBuffsize = uint64_t{200} << 20;

// One rank's end of a channel.
struct ChannelHandle {
  uint32_t end = kNoId;
};

// The notifies that HCCL gives every channel. Any other index works too.
enum ChannelNotify : uint8_t { kAck, kDataSignal, kFinAck };

struct Reduction {
  DataType dtype = DataType::kFp32;
  ReduceOp op = ReduceOp::kSum;
};

// One call by all members of a communicator, in the order of their positions.
struct Invocation {
  struct Member {
    Rank rank = 0;
    Thread thread = 0;
    Range input;
    Range output;
  };

  CommId comm = 0;
  std::shared_ptr<const Collective> collective;
  std::vector<Member> members;
};

struct Transfer {
  Address dst = 0;
  Address src = 0;
  uint64_t bytes = 0;
  std::optional<Reduction> reduction;
};

// What one handshake with one peer covers. Both sides list the same transfers.
struct Message {
  ChannelHandle channel;
  std::span<const Transfer> transfers;
};

class ScheduleBuilder {
 public:
  explicit ScheduleBuilder(Cluster cluster, WqeMode wqe_mode = WqeMode::kDbSend);

  const Cluster& cluster() const { return cluster_; }
  ScheduleWriter& writer() { return writer_; }

  // Resources. Asking twice gives the same one. Ranks are those of the cluster.
  CommId World();
  // Ask for a rank's user threads before its workers, or they may get another number.
  Thread UserThread(Rank rank, uint32_t number = 0);
  Thread Worker(CommId comm, Rank rank, uint32_t index);
  // A communicator's staging buffer, of at least `bytes`.
  Address CclBuffer(CommId comm, Rank rank, uint64_t bytes = 2 * kDefaultBuffsize);
  // The two ranks get the two ends of one channel by giving the same `tag`, from 0 to 251, and
  // the same `over_switch`, which is as in Channel.
  ChannelHandle Connect(CommId comm, Rank rank, Rank peer, uint8_t tag = 0,
                        bool over_switch = false);

  // A call on thread 0 of every rank, with new input and output buffers.
  absl::StatusOr<Invocation> WorldCall(Collective collective);
  // A call begins and ends in one segment.
  void BeginCall(const Invocation& call, std::string_view algorithm,
                 ExpansionMode mode = ExpansionMode::kHost);
  void EndCall(const Invocation& call);

  // Within a rank. A worker's tasks lie between a Fork and a Join.
  void LocalCopy(Thread thread, Address dst, Address src, uint64_t bytes);
  void LocalReduce(Thread thread, Address dst, Address src, uint64_t bytes, Reduction reduction);
  void Fork(Thread thread, std::span<const Thread> workers);
  void Join(Thread thread, std::span<const Thread> workers);
  // The same with one count notify for all, which only the 950 has. `workers` are a communicator's
  // first 1 to 32, in order, and all of them are joined before the next fork.
  void ForkByCount(Thread thread, std::span<const Thread> workers);
  void JoinByCount(Thread thread, std::span<const Thread> workers);
  // Sets, and waits on, notify `index` of a thread.
  void RecordOnThread(Thread thread, Thread target, uint32_t index);
  void WaitOnThread(Thread thread, uint32_t index);

  // Between ranks. A transfer above the chip's limit is split on element boundaries. Over RDMA it
  // runs on after the call, in order with the channel's records, until Drain.
  void Write(Thread thread, ChannelHandle channel, Address dst, Address src, uint64_t bytes) {
    Carry(thread, channel, Direction::kWrite, {dst, src, bytes, std::nullopt});
  }
  void Read(Thread thread, ChannelHandle channel, Address dst, Address src, uint64_t bytes) {
    Carry(thread, channel, Direction::kRead, {dst, src, bytes, std::nullopt});
  }
  void WriteReduce(Thread thread, ChannelHandle channel, Address dst, Address src, uint64_t bytes,
                   Reduction reduction) {
    Carry(thread, channel, Direction::kWrite, {dst, src, bytes, reduction});
  }
  void ReadReduce(Thread thread, ChannelHandle channel, Address dst, Address src, uint64_t bytes,
                  Reduction reduction) {
    Carry(thread, channel, Direction::kRead, {dst, src, bytes, reduction});
  }
  void Record(Thread thread, ChannelHandle channel, uint32_t remote_index);
  Transport TransportOf(ChannelHandle channel) const { return ends_[channel.end].transport; }
  void Wait(Thread thread, ChannelHandle channel, uint32_t local_index);
  void Drain(Thread thread, ChannelHandle channel);

  // The channel for the messages from `sender` to `receiver`, as `rank` holds it.
  ChannelHandle MessageChannel(CommId comm, Rank rank, Rank sender, Rank receiver);
  // Sends one message and receives another at once, with HCCL's handshakes for each link. Either
  // may be null. Afterwards both are complete: the sources may be reused and the destinations read.
  void Exchange(Thread thread, const Message* send, const Message* receive);
  // Whether a message over `transport` is read by its receiver, and not written by its sender.
  bool ReceiverPulls(Transport transport, ExpansionMode mode) const;

  Schedule Finish() && { return std::move(writer_).Finish(); }

 private:
  enum class Direction : uint8_t { kWrite, kRead };
  enum class Protocol : uint8_t { kWrite, kRdma, kPull, kVectorPull };

  // The two ends of a channel are neighbours: `end ^ 1` is the other.
  struct End {
    Rank rank = 0;
    Transport transport = Transport::kSdma;
    bool over_switch = false;
    QueueId queue = kNoId;
    ChannelId outgoing = kNoId;
    std::array<NotifyId, 3> notifies = {kNoId, kNoId, kNoId};
  };
  struct RankState {
    uint32_t streams = 0;  // each is the next free number
    uint32_t queues = 0;
    uint32_t notifies = 0;
    ChannelId local = kNoId;
    bool has_workers = false;
  };
  struct ThreadState {
    Rank rank = 0;
    NotifyId start = kNoId;  // of a worker
    NotifyId done = kNoId;
  };
  struct MemberState {
    Address ccl = 0;
    std::vector<Thread> workers;
  };

  MemberState& MemberOf(CommId comm, Rank rank);
  Thread AddThread(Rank rank, uint32_t number, StreamRole role);
  NotifyId AddNotify(Rank rank) { return writer_.AddNotify(rank, ranks_[rank].notifies++); }
  NotifyId NotifyOf(uint32_t end, uint32_t index);
  NotifyId RareNotify(bool of_thread, uint32_t holder, uint32_t index, Rank rank);
  ChannelId LocalChannel(Thread thread);
  void Carry(Thread thread, ChannelHandle channel, Direction direction, const Transfer& transfer);
  void Ring(Thread thread, uint32_t end, std::span<const Task> requests, bool complete);
  Protocol ProtocolOf(const Message& message) const;

  Cluster cluster_;
  Chip chip_;
  Limits limits_;
  WqeMode wqe_mode_;
  ExpansionMode mode_ = ExpansionMode::kHost;
  ScheduleWriter writer_;
  CommId world_ = kNoId;
  uint32_t world_calls_ = 0;
  absl::flat_hash_map<Thread, std::vector<uint32_t>> open_calls_;  // indices into Segment::calls
  std::vector<RankState> ranks_;
  Arena<ThreadState> threads_;
  Arena<End> ends_;
  absl::flat_hash_map<std::pair<Rank, uint32_t>, Thread> user_threads_;
  absl::flat_hash_map<std::pair<CommId, Rank>, MemberState> members_;
  std::pair<const std::pair<CommId, Rank>, MemberState>* last_member_ = nullptr;
  std::vector<internal::ChannelTable> channels_;  // by the lower rank; each gives a first end
  absl::flat_hash_map<std::tuple<bool, uint32_t, uint32_t>, NotifyId> rare_notifies_;
};

}  // namespace hcclsim
