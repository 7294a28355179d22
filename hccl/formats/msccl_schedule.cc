// Lowers an MSCCL program. Each message gets its own staging slot and notify and each dependency
// its own notify, so nothing is ordered that MSCCL does not order. Thread block k is stream k + 1.
#include <map>

#include "hccl/formats/claim_size.h"
#include "hccl/formats/link_tasks.h"
#include "hccl/formats/msccl.h"

namespace hcclsim {
namespace {

using Program = MscclProgram;

class Lowering {
 public:
  Lowering(const Program& program, const Collective& collective, const Cluster& cluster)
      : program_(program),
        collective_(collective),
        cluster_(cluster),
        chunk_bytes_(collective.count / program.ChunksInCount() * SizeOf(collective.dtype)),
        writer_(program.ranks()),
        ranks_(program.ranks()) {}

  absl::StatusOr<Schedule> Lower() && {
    Call call{.comm = writer_.AddWorld(), .algorithm = program_.name};
    if (program_.op) call.claim = std::make_shared<const Collective>(collective_);
    for (Rank rank = 0; rank < program_.ranks(); ++rank) {
      HCCLSIM_RETURN_IF_ERROR(AddBuffers(rank));
      named_.StreamOf(rank, 0);
    }
    for (Rank rank = 0; rank < program_.ranks(); ++rank) {
      call.position = rank;
      call.input = ranks_[rank].user.input;
      call.output = ranks_[rank].user.output;
      HCCLSIM_RETURN_IF_ERROR(LowerRank(rank, call));
      writer_.Flush();
    }
    return std::move(writer_).Finish();
  }

 private:
  struct RankState {
    UserBuffers user;
    Address scratch = 0;
    Address staging = 0;
    uint64_t staged = 0;
    uint32_t notifies = 0;
  };
  struct Message {
    Address slot = 0;
    NotifyId arrived = 0;
    const Program::Step* first = nullptr;  // of its send and its receive, the one met first
  };
  // A FIFO from one rank to another on one channel.
  struct Connection {
    std::vector<Message> messages;
    std::array<const Program::ThreadBlock*, 2> owners = {};  // of the receiving and the sending end
    std::array<size_t, 2> passed = {};
  };
  struct Site {
    Rank rank = 0;
    uint32_t block = 0;
    StreamId stream = 0;
  };

  absl::StatusOr<uint64_t> Bytes(uint64_t chunks) const {
    if (chunk_bytes_ > 0 && chunks >= kMaxBufferBytes / chunk_bytes_) {
      return Invalid(
          "{} chunks of {} bytes are more than the 2 TiB that a buffer holds; use a smaller size",
          chunks, chunk_bytes_);
    }
    return chunks * chunk_bytes_;
  }
  NotifyId NewNotify(Rank rank) { return writer_.AddNotify(rank, ranks_[rank].notifies++); }
  void Signal(StreamId stream, Kind kind, NotifyId notify, uint32_t line) {
    writer_.Append(stream, ScheduleWriter::NotifyTask(kind, notify), line);
  }

  absl::Status AddBuffers(Rank rank) {
    RankState& state = ranks_[rank];
    std::array<uint64_t, 3> bytes = {};
    for (size_t memory = 0; memory < bytes.size(); ++memory) {
      HCCLSIM_ASSIGN_OR_RETURN(bytes[memory], Bytes(program_.gpus[rank].chunks[memory]));
    }
    if (program_.op) {
      state.user = writer_.AddUserBuffers(rank, collective_, program_.ranks(), rank);
    } else if (collective_.in_place) {
      const uint64_t both = std::max(bytes[0], bytes[1]);
      state.user.input = {writer_.AddBuffer(rank, "input", both, true), both};
      state.user.output = {writer_.AddAlias("output", state.user.input.address, both), both};
    } else {
      state.user = {{writer_.AddBuffer(rank, "input", bytes[0], true), bytes[0]},
                    {writer_.AddBuffer(rank, "output", bytes[1], true), bytes[1]}};
    }
    state.scratch = writer_.AddBuffer(rank, "scratch", bytes[2], false);
    state.staging = writer_.AddBuffer(rank, "ccl", 0, false);
    return absl::OkStatus();
  }

  absl::StatusOr<Address> AddressOf(Rank rank, const std::optional<Program::Chunk>& chunk) const {
    if (!chunk) return 0;
    const RankState& state = ranks_[rank];
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t offset, Bytes(chunk->index));
    return std::array{state.user.input.address, state.user.output.address,
                      state.scratch}[static_cast<size_t>(chunk->memory)] +
           offset;
  }

  absl::StatusOr<Message> NextMessage(const Site& site, const Program::Step& step, bool sends) {
    const Program::ThreadBlock& block = program_.gpus[site.rank].blocks[site.block];
    const Rank receiver = sends ? *block.send_peer : site.rank;
    Connection& connection =
        connections_[{sends ? site.rank : *block.receive_peer, receiver, block.channel}];
    const size_t end = sends ? 1 : 0;
    if (const Program::ThreadBlock* owner = std::exchange(connection.owners[end], &block);
        owner != nullptr && owner != &block) {
      return Invalid(
          "the <tb> on line {} uses the same peer and channel; one must own each end of a "
          "connection",
          owner->line);
    }
    if (connection.passed[end] == connection.messages.size()) {
      RankState& state = ranks_[receiver];
      HCCLSIM_ASSIGN_OR_RETURN(const uint64_t staged_bytes, Bytes(state.staged + step.chunks));
      connection.messages.push_back(
          {state.staging + state.staged * chunk_bytes_, NewNotify(receiver), &step});
      state.staged += step.chunks;
      writer_.GrowBuffer(BufferOf(state.staging), staged_bytes);
    }
    const Message& message = connection.messages[connection.passed[end]++];
    if (message.first->chunks != step.chunks) {
      return Invalid("cnt is {}, but the other end of this message, on line {}, has {}",
                     step.chunks, message.first->line, message.first->chunks);
    }
    return message;
  }

  absl::Status LowerData(const Site& site, const Program::Step& step) {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t bytes, Bytes(step.chunks));
    HCCLSIM_ASSIGN_OR_RETURN(const Address src, AddressOf(site.rank, step.src));
    HCCLSIM_ASSIGN_OR_RETURN(const Address dst, AddressOf(site.rank, step.dst));
    Address data = src;
    Address addend = step.accumulates ? dst : 0;
    if (step.receives) {
      HCCLSIM_ASSIGN_OR_RETURN(const Message message, NextMessage(site, step, /*sends=*/false));
      Signal(site.stream, Kind::kWait, message.arrived, step.line);
      data = message.slot;
      addend = src;
    }
    if (step.dst || addend != 0) {
      const Address target = step.dst ? dst : data;
      const Move move{data, target, bytes, writer_.ChannelBetween(data, target, Transport::kSdma)};
      writer_.Append(
          site.stream,
          addend != 0 ? writer_.LocalReduceTask(move, addend, collective_.dtype, collective_.reduce)
                      : writer_.MoveTask(Kind::kLocalCopy, move),
          step.line);
      data = target;
    }
    if (!step.sends) return absl::OkStatus();
    HCCLSIM_ASSIGN_OR_RETURN(const Message message, NextMessage(site, step, /*sends=*/true));
    const Rank peer = *program_.gpus[site.rank].blocks[site.block].send_peer;
    const Transport transport =
        cluster_.TransportBetween(site.rank, peer).value_or(Transport::kSdma);
    const std::array requests = {
        writer_.MoveTask(Kind::kWrite, {data, message.slot, bytes,
                                        writer_.ChannelBetween(data, message.slot, transport)}),
        ScheduleWriter::NotifyTask(Kind::kNotify, message.arrived)};
    AppendOverLink(writer_, named_, site.stream, {site.rank, site.block, peer, transport}, requests,
                   /*complete=*/true, step.line);
    return absl::OkStatus();
  }

  absl::Status LowerRank(Rank rank, const Call& call) {
    const std::vector<Program::ThreadBlock>& blocks = program_.gpus[rank].blocks;
    // A dependency is met by the first step that publishes, from the awaited one on, or never.
    absl::flat_hash_map<const Program::Step*, NotifyId> awaits;
    absl::flat_hash_map<const Program::Step*, std::vector<NotifyId>> releases;
    for (const Program::ThreadBlock& block : blocks) {
      for (const Program::Step& step : block.steps) {
        if (!step.dependency) continue;
        const NotifyId notify = awaits[&step] = NewNotify(rank);
        const std::span<const Program::Step> steps = blocks[step.dependency->first].steps;
        const auto publisher =
            std::ranges::find(steps.subspan(std::min(step.dependency->second, steps.size())), true,
                              &Program::Step::publishes);
        if (publisher != steps.end()) releases[&*publisher].push_back(notify);
      }
    }
    const StreamId main = named_.StreamOf(rank, 0);
    const Task begin = writer_.CallTask(Kind::kCallBegin, call);
    writer_.Append(main, begin, 0);
    for (const Program::Step& copy : program_.gpus[rank].copies) {
      HCCLSIM_RETURN_IF_ERROR(
          At(fmt::format("line {}", copy.line), LowerData({rank, 0, main}, copy)));
    }
    std::vector<NotifyId> joins;
    for (uint32_t index = 0; index < blocks.size(); ++index) {
      const Program::ThreadBlock& block = blocks[index];
      const Site site{rank, index, named_.StreamOf(rank, index + 1)};
      const NotifyId fork = NewNotify(rank);
      Signal(main, Kind::kLocalRecord, fork, block.line);
      Signal(site.stream, Kind::kWait, fork, block.line);
      for (const Program::Step& step : block.steps) {
        if (step.dependency) Signal(site.stream, Kind::kWait, awaits[&step], step.line);
        if (const absl::Status status = LowerData(site, step); !status.ok()) {
          return At(fmt::format("line {}", step.line), status);
        }
        for (const NotifyId notify : releases[&step]) {
          Signal(site.stream, Kind::kLocalRecord, notify, step.line);
        }
      }
      Signal(site.stream, Kind::kLocalRecord, joins.emplace_back(NewNotify(rank)), block.line);
    }
    for (size_t index = 0; index < blocks.size(); ++index) {
      Signal(main, Kind::kWait, joins[index], blocks[index].line);
    }
    writer_.Append(main, {.kind = Kind::kCallEnd, .operand = begin.operand}, 0);
    return absl::OkStatus();
  }

  const Program& program_;
  const Collective& collective_;
  const Cluster& cluster_;
  const uint64_t chunk_bytes_;
  ScheduleWriter writer_;
  NamedResources named_{writer_};
  std::vector<RankState> ranks_;
  std::map<std::tuple<Rank, Rank, uint64_t>, Connection> connections_;
};

}  // namespace

absl::StatusOr<Schedule> ScheduleOfMsccl(const MscclProgram& program, Collective collective,
                                         const Cluster& cluster) {
  collective.op = program.op.value_or(OpType::kAllReduce);
  HCCLSIM_RETURN_IF_ERROR(ValidateClaim(collective, program.ranks()));
  if (program.ranks() > cluster.ranks()) {
    return Invalid("the program has {} ranks, and the cluster only {}", program.ranks(),
                   cluster.ranks());
  }
  if (collective.in_place && !program.in_place) {
    return Invalid("the program is not written to run in place");
  }
  collective.in_place = collective.in_place || !program.out_of_place;
  const uint64_t chunks = program.ChunksInCount();
  if (collective.count % chunks != 0) {
    return Invalid(
        "the count is {}, which the program cannot cut into {} equal chunks; use a size that makes "
        "it a multiple, such as {}",
        collective.count, chunks, (collective.count / chunks + 1) * chunks);
  }
  return Lowering(program, collective, cluster).Lower();
}

}  // namespace hcclsim
