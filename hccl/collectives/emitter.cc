#include "hccl/collectives/emitter.h"

#include <bit>

namespace hcclsim {
namespace {

// All that decides how an action is lowered, but for its place and size.
uint64_t ShapeOf(const Action& action) {
  const std::array<uint8_t, 4> traits = {
      static_cast<uint8_t>(action.src_space), static_cast<uint8_t>(action.dst_space),
      static_cast<uint8_t>(action.verb), static_cast<uint8_t>(action.combine)};
  return uint64_t{action.peer} << 32 | std::bit_cast<uint32_t>(traits);
}

}  // namespace

Emitter::Emitter(ScheduleBuilder& builder, const Invocation& call, uint64_t buffsize,
                 Staging staging)
    : builder_(builder),
      call_(call),
      reduction_{call.collective->dtype, call.collective->reduce},
      direct_(staging == Staging::kOwnSlice),
      stages_at_once_(staging == Staging::kAsA3Rings) {
  for (const Invocation::Member& member : call.members) {
    const Address ccl = builder.CclBuffer(call.comm, member.rank, 2 * buffsize);
    bases_.push_back({WorksInOutput(staging) ? member.output.address : ccl, ccl + buffsize,
                      member.input.address, member.output.address});
  }
  bases_.resize(2 * call.members.size());
  std::copy_n(bases_.begin(), call.members.size(), bases_.begin() + std::ssize(call.members));
  sends_.bundle_of.resize(bases_.size());
  receives_.bundle_of.resize(bases_.size());
}

inline std::vector<Transfer>& Emitter::Side::TransfersOf(Rank peer) {
  uint32_t& index = bundle_of[peer];
  if (index >= used || bundles[index].peer != peer) {
    if (used == bundles.size()) bundles.emplace_back();
    index = static_cast<uint32_t>(used++);
    if (std::exchange(bundles[index].peer, peer) != peer) bundles[index].channel = {};
    bundles[index].transfers.clear();
  }
  return bundles[index].transfers;
}

[[gnu::always_inline]] inline void Emitter::Resolve(const Action& action, Rank from, Rank to,
                                                    std::vector<Transfer>& transfers) const {
  const auto src_space = static_cast<size_t>(action.src_space);
  const auto dst_space = static_cast<size_t>(action.dst_space);
  for (uint64_t done = 0; done < action.bytes;) {
    const Extent src = layouts_[src_space]->Locate(action.src + done, action.bytes - done);
    const Extent dst = layouts_[dst_space]->Locate(action.dst + done, src.bytes);
    Transfer& transfer = transfers.emplace_back();
    transfer.dst = bases_[to][dst_space] + dst.offset;
    transfer.src = bases_[from][src_space] + src.offset;
    transfer.bytes = dst.bytes;
    if (action.combine == Combine::kReduce) transfer.reduction = reduction_;
    done += dst.bytes;
  }
}

[[gnu::noinline]] void Emitter::EmitLocal(std::span<const Action> step, Verb verb, Thread thread) {
  local_.clear();
  for (const Action& action : step) {
    if (action.verb == verb) Resolve(action, me_, me_, local_);
  }
  const Resources& resources = builder_.writer().resources();
  for (const Transfer& move : local_) {
    if (move.reduction) {
      builder_.LocalReduce(thread, move.dst, move.src, move.bytes, *move.reduction);
    } else if (resources.StorageOf(move.dst) != resources.StorageOf(move.src)) {
      builder_.LocalCopy(thread, move.dst, move.src, move.bytes);
    }
  }
}

// In a loop of its own, so that the look-ups miss the cache side by side.
inline void Emitter::Connect(Side& side, bool sends) {
  const Rank rank = call_.members[me_].rank;
  for (Bundle& bundle : std::span(side.bundles).first(side.used)) {
    if (bundle.channel.end != kNoId) continue;
    if (bundle.peer >= call_.members.size()) [[unlikely]] {
      // As with other messages, each direction has a channel.
      constexpr uint8_t kFirstTag = 250;
      const Rank peer = call_.members[bundle.peer - call_.members.size()].rank;
      bundle.channel = builder_.Connect(call_.comm, rank, peer,
                                        sends == (rank < peer) ? kFirstTag : kFirstTag + 1, true);
      continue;
    }
    const Rank peer = call_.members[bundle.peer].rank;
    bundle.channel =
        builder_.MessageChannel(call_.comm, rank, sends ? rank : peer, sends ? peer : rank);
  }
}

bool Emitter::UsesCounters(std::span<const Thread> workers) const {
  return builder_.cluster().chip() == Chip::k950 && workers.size() > 1 && workers.size() <= 32;
}

void Emitter::Fork(Thread main, std::span<const Thread> workers) {
  UsesCounters(workers) ? builder_.ForkByCount(main, workers) : builder_.Fork(main, workers);
}

void Emitter::Join(Thread main, std::span<const Thread> workers) {
  UsesCounters(workers) ? builder_.JoinByCount(main, workers) : builder_.Join(main, workers);
}

inline void Emitter::AddWorkers(size_t count) {
  while (workers_.size() < count) {
    workers_.push_back(builder_.Worker(call_.comm, call_.members[me_].rank,
                                       static_cast<uint32_t>(workers_.size())));
  }
}

// False, with nothing emitted, unless the step starts with several copies from the input alone.
[[gnu::noinline]] bool Emitter::EmitStagingAtOnce(std::span<const Action> step) {
  constexpr size_t kMostLanes = 4;  // two for each ring
  std::vector<Action> copies;
  for (const Action& action : step) {
    if (action.verb != Verb::kLocalBefore) continue;
    if (action.src_space != Space::kInput || action.combine != Combine::kCopy) return false;
    copies.push_back(action);
  }
  const size_t lanes = std::min(copies.size(), kMostLanes);
  if (lanes < 2) return false;
  const Thread main = call_.members[me_].thread;
  AddWorkers(lanes - 1);
  const std::span<const Thread> workers(workers_.data(), lanes - 1);
  Fork(main, workers);
  for (size_t index = 0; index < copies.size(); ++index) {
    const size_t lane = index % lanes;
    EmitLocal({&copies[index], 1}, Verb::kLocalBefore, lane == 0 ? main : workers[lane - 1]);
  }
  Join(main, workers);
  return true;
}

inline void Emitter::EmitExchanges(std::span<const Action> step, bool copies_beside) {
  const Thread main = call_.members[me_].thread;
  const size_t exchanges = std::max(sends_.used, receives_.used);
  const size_t lanes = exchanges + (copies_beside ? 1 : 0);
  if (lanes > 1) AddWorkers(lanes - 1);
  const std::span<const Thread> workers(workers_.data(), lanes > 0 ? lanes - 1 : 0);
  if (!workers.empty()) Fork(main, workers);
  for (size_t lane = 0; lane < exchanges; ++lane) {
    const auto message_of = [&](const Side& side) {
      return lane < side.used ? Message{side.bundles[lane].channel, side.bundles[lane].transfers}
                              : Message{};
    };
    const Message send = message_of(sends_);
    const Message receive = message_of(receives_);
    builder_.Exchange(lane == 0 ? main : workers[lane - 1], lane < sends_.used ? &send : nullptr,
                      lane < receives_.used ? &receive : nullptr);
  }
  if (copies_beside) {
    EmitLocal(step, Verb::kLocalBeside, exchanges == 0 ? main : workers.back());
  }
  if (!workers.empty()) Join(main, workers);
}

// Every peer has a worker. The workers first agree with their peers that all are ready, and are
// joined; then they move the data. A reduce is written by its sender, and a copy read by its
// receiver. Reads signal on a notify of their own, as their first signal goes the other way.
[[gnu::noinline]] void Emitter::EmitDirectTransfers(std::span<const Action> step,
                                                    bool copies_beside) {
  const bool writes = std::ranges::count(step, Combine::kReduce, &Action::combine) > 0;
  const Side& own = writes ? sends_ : receives_;
  const Side& peers = writes ? receives_ : sends_;
  const uint32_t ready = writes ? kAck : kFinAck;
  const uint32_t done = writes ? kDataSignal : kFinAck;
  const Thread main = call_.members[me_].thread;
  const size_t lanes = std::max(own.used, peers.used);
  AddWorkers(lanes);
  const std::span<const Thread> workers(workers_.data(), lanes);
  Fork(main, workers);
  for (size_t lane = 0; lane < lanes; ++lane) {
    if (lane < peers.used) builder_.Record(workers[lane], peers.bundles[lane].channel, ready);
    if (lane < own.used) builder_.Wait(workers[lane], own.bundles[lane].channel, ready);
  }
  Join(main, workers);
  Fork(main, workers);
  for (size_t lane = 0; lane < own.used; ++lane) {
    const Bundle& bundle = own.bundles[lane];
    for (const Transfer& move : bundle.transfers) {
      writes ? builder_.WriteReduce(workers[lane], bundle.channel, move.dst, move.src, move.bytes,
                                    reduction_)
             : builder_.Read(workers[lane], bundle.channel, move.dst, move.src, move.bytes);
    }
    builder_.Record(workers[lane], bundle.channel, done);
  }
  for (size_t lane = 0; lane < peers.used; ++lane) {
    builder_.Wait(workers[lane], peers.bundles[lane].channel, done);
  }
  if (copies_beside) EmitLocal(step, Verb::kLocalBeside, main);
  Join(main, workers);
}

inline void Emitter::EmitStep(std::span<const Action> step) {
  std::array<bool, 5> has = {};
  const auto uses = [&](Verb verb) { return has[static_cast<size_t>(verb)]; };
  sends_.used = receives_.used = 0;
  for (const Action& action : step) {
    has[static_cast<size_t>(action.verb)] = true;
    if (action.verb == Verb::kSend) {
      Resolve(action, me_, action.peer, sends_.TransfersOf(action.peer));
    }
    if (action.verb == Verb::kReceive) {
      Resolve(action, action.peer, me_, receives_.TransfersOf(action.peer));
    }
  }
  const Thread main = call_.members[me_].thread;
  if (uses(Verb::kLocalBefore) && !(stages_at_once_ && EmitStagingAtOnce(step))) {
    EmitLocal(step, Verb::kLocalBefore, main);
  }
  Connect(sends_, true);
  Connect(receives_, false);
  direct_ ? EmitDirectTransfers(step, uses(Verb::kLocalBeside))
          : EmitExchanges(step, uses(Verb::kLocalBeside));
  if (uses(Verb::kLocalAfter)) EmitLocal(step, Verb::kLocalAfter, main);
}

// `step` has just been lowered to the last `tasks` of the main thread. If it swaps one transfer
// with its peers, the like steps that start `rest` differ from it only in their move. Appends
// those, and gives the number of their actions.
[[gnu::noinline]] size_t Emitter::RepeatStep(std::span<const Action> step, size_t tasks,
                                             std::span<const Action> rest) {
  if (step.size() != 2 || step[0].verb != Verb::kSend || step[1].verb != Verb::kReceive) return 0;
  const auto starts_alike = [send = ShapeOf(step[0]),
                             receive = ShapeOf(step[1])](std::span<const Action> next) {
    return next.size() >= 2 && ShapeOf(next[0]) == send && ShapeOf(next[1]) == receive &&
           next[0].step == next[1].step && (next.size() == 2 || next[2].step != next[0].step);
  };
  if (!starts_alike(rest)) return 0;
  ScheduleWriter& writer = builder_.writer();
  const Thread main = call_.members[me_].thread;
  const std::span<const Task> lowered = writer.Drafted(main).last(tasks);
  const auto is_work = [](Task task) { return task.kind > Kind::kWait; };
  const auto work = std::ranges::find_if(lowered, is_work);
  if (std::ranges::count_if(lowered, is_work) != 1 || !IsMove(work->kind)) return 0;

  const ChannelId channel = writer.MoveOf(*work).channel;
  const bool pushes = writer.resources().channels[channel].from == call_.members[me_].rank;
  const Action& model = step[pushes ? 0 : 1];
  const auto src_space = static_cast<size_t>(model.src_space);
  const auto dst_space = static_cast<size_t>(model.dst_space);
  if (!layouts_[src_space]->InOnePiece() || !layouts_[dst_space]->InOnePiece()) return 0;
  const Address src =
      bases_[pushes ? me_ : model.peer][src_space] + layouts_[src_space]->Locate(0, 0).offset;
  const Address dst =
      bases_[pushes ? model.peer : me_][dst_space] + layouts_[dst_space]->Locate(0, 0).offset;
  const uint64_t most_bytes = builder_.cluster().limits().sdma_bytes;
  repeats_.reserve(rest.size() / 2);
  Move* move = repeats_.data();
  for (; starts_alike(rest); rest = rest.subspan(2)) {
    const Action& action = rest[pushes ? 0 : 1];
    if (action.bytes > most_bytes) break;
    *move++ = {src + action.src, dst + action.dst, action.bytes, channel};
  }
  const std::span<const Move> moves(repeats_.data(), move);
  writer.RepeatWithMoves(main, tasks, moves);
  return 2 * moves.size();
}

[[gnu::flatten]] void Emitter::Emit(Rank position, std::span<const Action> actions,
                                    const Layouts& layouts) {
  me_ = position;
  layouts_ = layouts;
  for (Side* side : {&sends_, &receives_}) {
    for (Bundle& bundle : side->bundles) bundle.channel = {};
  }
  workers_.clear();
  const Thread main = call_.members[me_].thread;
  while (!actions.empty()) {
    size_t count = 1;
    while (count < actions.size() && actions[count].step == actions[0].step) ++count;
    const std::span<const Action> step = actions.first(count);
    const size_t drafted = builder_.writer().Drafted(main).size();
    EmitStep(step);
    actions = actions.subspan(count);
    actions = actions.subspan(
        RepeatStep(step, builder_.writer().Drafted(main).size() - drafted, actions));
  }
  builder_.writer().Flush();
}

}  // namespace hcclsim
