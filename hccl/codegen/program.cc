#include "hccl/codegen/program.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "hccl/codegen/places.h"

namespace hcclsim::codegen {
namespace {

constexpr uint32_t kMostChannelNotifies = 64;

class Translator {
 public:
  Translator(const Schedule& schedule, const Cluster& cluster)
      : resources_(schedule.resources),
        segment_(*schedule.segments[0]),
        cluster_(cluster),
        lanes_(resources_.streams.size()),
        blocks_(resources_.ranks),
        ccl_buffers_(resources_.ranks, kNoId) {
    program_.ranks.resize(resources_.ranks);
  }

  absl::StatusOr<Program> Run() && {
    NumberThreadsAndQueues();
    for (const hcclsim::Run& run : segment_.runs) {
      for (uint32_t index = run.first_task; index < run.first_task + run.tasks; ++index) {
        HCCLSIM_RETURN_IF_ERROR(At(PlaceText(run.stream, index),
                                   AddTask(lanes_[run.stream], segment_.tasks[index], kNoId)));
      }
    }
    HCCLSIM_RETURN_IF_ERROR(NumberNotifies());
    Interleave();
    return std::move(program_);
  }

 private:
  // One bit of a notify, which becomes a notify of a thread or of a channel.
  struct Signal {
    NotifyId notify = 0;
    std::optional<std::pair<Rank, ChannelKey>> sender;  // with its end of the channel
    std::optional<uint32_t> waiter;                     // a thread
    bool has_many_senders = false;
    bool has_many_waiters = false;
    uint32_t index = 0;
    uint32_t pending = 0;      // while threads are interleaved
    uint32_t blocked = kNoId;  // a lane
  };
  struct Lane {
    Rank rank = 0;
    uint32_t thread = kNoId;
    std::vector<std::pair<Primitive, uint32_t>> primitives;  // each with its signal, or kNoId
    size_t next = 0;
  };

  std::string PlaceText(StreamId stream, uint32_t index) const {
    const uint32_t line = segment_.OriginOf(index).line;
    return line > 0 ? fmt::format("line {}", line) : fmt::format("rank {}", lanes_[stream].rank);
  }

  // The caller's stream is thread 0.
  void NumberThreadsAndQueues() {
    for (const hcclsim::Run& run : segment_.runs) {
      for (const Task task : segment_.TasksOf(run)) {
        if (task.kind != Kind::kCallBegin) continue;
        lanes_[run.stream].thread = 0;
        blocks_[resources_.streams[run.stream].rank].emplace(resources_,
                                                             segment_.calls[task.operand]);
      }
    }
    for (StreamId stream = 0; stream < lanes_.size(); ++stream) {
      Lane& lane = lanes_[stream];
      lane.rank = resources_.streams[stream].rank;
      if (lane.thread == kNoId) lane.thread = program_.ranks[lane.rank].threads++;
    }
    std::map<std::tuple<Rank, Rank, Transport, bool>, uint32_t> counts;
    for (const Queue& queue : resources_.queues) {
      copies_.push_back(counts[{queue.rank, queue.peer, queue.transport, queue.over_switch}]++);
    }
  }

  absl::StatusOr<ChannelKey> ChannelOf(Rank rank, Rank peer, QueueId queue) const {
    // On the ideal chip a transfer holds its thread, so one channel serves all.
    if (cluster_.chip() == Chip::kIdeal) return ChannelKey{peer};
    const Transport transport =
        queue == kNoId ? Transport::kSdma : resources_.queues[queue].transport;
    const bool has_roce_everywhere = cluster_.chip() == Chip::kA2 || cluster_.chip() == Chip::k910A;
    if (transport != cluster_.TransportBetween(rank, peer) &&
        (transport != Transport::kRdma || !has_roce_everywhere)) {
      return Invalid("no channel of an AI CPU operator joins ranks {} and {} by {}", rank, peer,
                     NameOf(transport));
    }
    if (queue == kNoId) return ChannelKey{peer};
    if (copies_[queue] > 1 && cluster_.chip() != Chip::k950) {
      return Invalid("rank {} has more than two queues to rank {}; only the 950 can", rank, peer);
    }
    const bool switched = resources_.queues[queue].over_switch && cluster_.servers() > 1;
    return ChannelKey{peer,
                      transport == Transport::kRdma ? Link::kRoce
                      : switched                    ? Link::kSwitched
                                                    : Link::kNearest,
                      copies_[queue]};
  }

  void Add(Lane& lane, Primitive primitive, uint32_t signal = kNoId) {
    primitive.thread = lane.thread;
    lane.primitives.emplace_back(primitive, signal);
  }

  void UseChannel(Rank rank, ChannelKey channel, uint32_t notifies) {
    for (const auto& [end, peer] : {std::pair(rank, channel.peer), {channel.peer, rank}}) {
      uint32_t& count = program_.ranks[end].channels[{peer, channel.link, channel.copy}];
      count = std::max({count, notifies, 1U});
    }
  }

  // `queue` is that of a request, and else kNoId.
  absl::Status AddTask(Lane& lane, Task task, QueueId queue) {
    const Kind kind = task.kind;
    if (kind == Kind::kCallBegin || kind == Kind::kCallEnd || kind == Kind::kMark)
      return absl::OkStatus();
    if (IsMove(kind)) return AddMove(lane, task, queue);
    if (IsDoorbell(kind)) {
      const Doorbell& doorbell = segment_.doorbells[task.operand];
      for (const Task request : segment_.RequestsOf(doorbell)) {
        HCCLSIM_RETURN_IF_ERROR(AddTask(lane, request, doorbell.queue));
      }
      // A UB transfer holds its thread by itself.
      const Queue& rung = resources_.queues[doorbell.queue];
      const bool held = rung.transport == Transport::kUb && doorbell.requests > 0 &&
                        IsMove(segment_.RequestsOf(doorbell).back().kind);
      if (!task.complete || held) return absl::OkStatus();
      HCCLSIM_ASSIGN_OR_RETURN(const ChannelKey channel,
                               ChannelOf(lane.rank, rung.peer, doorbell.queue));
      UseChannel(lane.rank, channel, 0);
      Add(lane, {.verb = Verb::kDrain, .channel = channel});
      return absl::OkStatus();
    }
    if (!IsDescriptor(kind) && kind != Kind::kNotify)
      return Invalid("no primitive makes a {}", KindName(kind));
    const CountOperand operand =
        IsCountTask(kind) ? segment_.counts[task.operand] : CountOperand{task.operand, 1};
    const bool waits = kind == Kind::kWait || kind == Kind::kWaitBits || kind == Kind::kWaitValue;
    for (uint32_t bits = operand.value; bits != 0; bits &= bits - 1) {
      HCCLSIM_RETURN_IF_ERROR(AddSignal(lane, {operand.notify, bits & -bits}, waits, queue));
    }
    return absl::OkStatus();
  }

  absl::Status AddSignal(Lane& lane, CountOperand bit, bool waits, QueueId queue) {
    const auto [entry, added] =
        signal_ids_.try_emplace({bit.notify, bit.value}, static_cast<uint32_t>(signals_.size()));
    if (added) signals_.push_back({bit.notify});
    Signal& signal = signals_[entry->second];
    Add(lane, {.verb = waits ? Verb::kWait : Verb::kRecord}, entry->second);
    if (waits) {
      signal.has_many_waiters |=
          std::exchange(signal.waiter, lane.thread).value_or(lane.thread) != lane.thread;
      return absl::OkStatus();
    }
    const Rank owner = resources_.notifies[bit.notify].owner;
    std::pair sender(lane.rank, ChannelKey{owner});
    if (owner != lane.rank) {
      HCCLSIM_ASSIGN_OR_RETURN(sender.second, ChannelOf(lane.rank, owner, queue));
    }
    signal.has_many_senders |= std::exchange(signal.sender, sender).value_or(sender) != sender;
    return absl::OkStatus();
  }

  absl::StatusOr<Place> PlaceOf(Rank rank, Address address, uint64_t& bytes) {
    const Buffer& buffer = resources_.BufferAt(address);
    if (buffer.user && buffer.rank != rank) {
      return Invalid(
          "{} is a peer's user buffer, which a custom operator cannot reach; stage it through the "
          "CCL buffer",
          resources_.AddressText(address));
    }
    if (buffer.user) return blocks_[rank].value().PlaceOf(address, bytes);
    BufferId& ccl = ccl_buffers_[buffer.rank];
    if (ccl == kNoId) ccl = BufferOf(address);
    if (ccl == BufferOf(address)) return Place{.offset = OffsetOf(address)};
    return Invalid("{} is in a second staging buffer, and an operator has one",
                   resources_.AddressText(address));
  }

  absl::Status AddMove(Lane& lane, Task task, QueueId queue) {
    Move move = segment_.moves[task.operand];
    if (task.kind == Kind::kLocalReduce) {
      Address second = segment_.second_sources[move.second_source];
      if (resources_.StorageOf(move.src) == resources_.StorageOf(move.dst))
        std::swap(move.src, second);
      if (resources_.StorageOf(second) != resources_.StorageOf(move.dst)) {
        HCCLSIM_RETURN_IF_ERROR(
            AddPieces(lane, {.verb = Verb::kCopy}, {second, move.dst, move.bytes}));
      }
    }
    const Rank from = resources_.BufferAt(move.src).rank;
    const Rank to = resources_.BufferAt(move.dst).rank;
    const bool reduces = IsReduce(task.kind);
    Primitive primitive = {.verb = reduces ? Verb::kReduce : Verb::kCopy};
    if (from != to) {
      const bool writes = from == lane.rank;
      primitive.verb = writes ? (reduces ? Verb::kWriteReduce : Verb::kWrite)
                              : (reduces ? Verb::kReadReduce : Verb::kRead);
      HCCLSIM_ASSIGN_OR_RETURN(primitive.channel, ChannelOf(lane.rank, writes ? to : from, queue));
      UseChannel(lane.rank, primitive.channel, 0);
    }
    return AddPieces(lane, primitive, move);
  }

  absl::Status AddPieces(Lane& lane, Primitive primitive, const Move& move) {
    for (uint64_t done = 0; done < move.bytes; done += primitive.bytes) {
      primitive.bytes = move.bytes - done;
      HCCLSIM_ASSIGN_OR_RETURN(primitive.dst, PlaceOf(lane.rank, move.dst + done, primitive.bytes));
      HCCLSIM_ASSIGN_OR_RETURN(primitive.src, PlaceOf(lane.rank, move.src + done, primitive.bytes));
      Add(lane, primitive);
    }
    return absl::OkStatus();
  }

  absl::Status NumberNotifies() {
    std::map<std::pair<Rank, uint32_t>, uint32_t> of_threads;
    std::map<std::pair<Rank, ChannelKey>, uint32_t> of_channels;
    for (Signal& signal : signals_) {
      const auto [rank, channel] = signal.sender.value();
      const bool local = channel.peer == rank;
      if (signal.has_many_senders || (local && signal.has_many_waiters)) {
        return Invalid(
            "notify {} is {}; give each its own notify", resources_.NotifyText(signal.notify),
            signal.has_many_senders ? "set over several channels" : "awaited by several streams");
      }
      if (local) {
        const uint32_t thread = signal.waiter.value();
        signal.index = of_threads.try_emplace({rank, thread}, thread == 0 ? 1 : 0).first->second++;
        uint32_t& most = program_.ranks[rank].thread_notifies;
        most = std::max(most, signal.index + 1);
        continue;
      }
      signal.index = of_channels[{rank, channel}]++;
      if (signal.index == kMostChannelNotifies) {
        return Invalid(
            "rank {} sets more than {} notifies of rank {}, which is the most of a channel", rank,
            kMostChannelNotifies, channel.peer);
      }
      UseChannel(rank, channel, signal.index + 1);
    }
    return absl::OkStatus();
  }

  static Primitive WithSignal(Primitive primitive, const Signal& signal) {
    const auto [sender, channel] = signal.sender.value();
    const bool waits = primitive.verb == Verb::kWait;
    primitive.notify = signal.index;
    primitive.channel = {waits ? sender : channel.peer, channel.link, channel.copy};
    if (channel.peer != sender) return primitive;
    primitive.verb = waits ? Verb::kWaitOnThread : Verb::kRecordOnThread;
    primitive.target = signal.waiter.value();
    return primitive;
  }

  // Runs each thread until it must wait.
  void Interleave() {
    std::vector<uint32_t> ready(lanes_.size());
    std::iota(ready.begin(), ready.end(), 0);
    for (size_t turn = 0; turn < ready.size(); ++turn) {
      const uint32_t id = ready[turn];
      for (Lane& lane = lanes_[id]; lane.next < lane.primitives.size(); ++lane.next) {
        auto [primitive, signal_id] = lane.primitives[lane.next];
        if (signal_id != kNoId) {
          Signal& signal = signals_[signal_id];
          if (primitive.verb == Verb::kWait && signal.pending == 0) {
            signal.blocked = id;
            break;
          }
          primitive.verb == Verb::kWait ? --signal.pending : ++signal.pending;
          if (signal.blocked != kNoId) ready.push_back(std::exchange(signal.blocked, kNoId));
          primitive = WithSignal(primitive, signal);
        }
        program_.ranks[lane.rank].primitives.push_back(primitive);
      }
    }
  }

  const Resources& resources_;
  const Segment& segment_;
  const Cluster& cluster_;
  Program program_;
  std::vector<Lane> lanes_;                        // by stream
  std::vector<uint32_t> copies_;                   // by queue
  std::vector<std::optional<UserBlocks>> blocks_;  // by rank
  std::vector<BufferId> ccl_buffers_;              // by rank
  std::vector<Signal> signals_;
  absl::flat_hash_map<std::pair<NotifyId, uint32_t>, uint32_t> signal_ids_;
};

}  // namespace

absl::StatusOr<Program> ProgramOf(const Schedule& schedule, const Collective& collective,
                                  const Cluster& cluster) {
  HCCLSIM_ASSIGN_OR_RETURN(Program program, Translator(schedule, cluster).Run());
  program.root = HasRoot(collective.op) ? collective.root : 0;
  program.block_bytes = BlockBytesOf(collective, schedule.resources.ranks);
  SetCells(program);
  if (program.cell_bytes == 0) return Invalid("the job has no data; plan it for a size above 0");
  return program;
}

}  // namespace hcclsim::codegen
