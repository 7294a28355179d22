#include "hccl/collectives/emitter.h"

namespace hcclsim {

Emitter::Emitter(ScheduleBuilder& builder, const Invocation& call, uint64_t buffsize,
                 bool works_in_output)
    : builder_(builder), call_(call), reduction_{call.collective->dtype, call.collective->reduce} {
  for (const Invocation::Member& member : call.members) {
    const Address ccl = builder.CclBuffer(call.comm, member.rank, 2 * buffsize);
    bases_.push_back({works_in_output ? member.output.address : ccl, ccl + buffsize,
                      member.input.address, member.output.address});
  }
  sends_.bundle_of.resize(call.members.size());
  receives_.bundle_of.resize(call.members.size());
}

inline std::vector<Transfer>& Emitter::Side::TransfersOf(Rank peer) {
  uint32_t& index = bundle_of[peer];
  if (index >= used || bundles[index].peer != peer) {
    if (used == bundles.size()) bundles.emplace_back();
    index = static_cast<uint32_t>(used++);
    bundles[index].peer = peer;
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

inline Message Emitter::MessageOf(Side& side, size_t lane, bool sends) {
  if (lane >= side.used) return {};
  const Bundle& bundle = side.bundles[lane];
  if (bundle.peer != side.last_peer) {
    const Rank rank = call_.members[me_].rank;
    const Rank peer = call_.members[bundle.peer].rank;
    side.last_channel =
        builder_.MessageChannel(call_.comm, rank, sends ? rank : peer, sends ? peer : rank);
    side.last_peer = bundle.peer;
  }
  return {side.last_channel, bundle.transfers};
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
  if (uses(Verb::kLocalBefore)) EmitLocal(step, Verb::kLocalBefore, main);

  const size_t exchanges = std::max(sends_.used, receives_.used);
  const size_t lanes = exchanges + (uses(Verb::kLocalBeside) ? 1 : 0);
  while (workers_.size() + 1 < lanes) {
    workers_.push_back(builder_.Worker(call_.comm, call_.members[me_].rank,
                                       static_cast<uint32_t>(workers_.size())));
  }
  const std::span<const Thread> workers(workers_.data(), lanes > 0 ? lanes - 1 : 0);
  if (!workers.empty()) Fork(main, workers);
  for (size_t lane = 0; lane < exchanges; ++lane) {
    const Message send = MessageOf(sends_, lane, true);
    const Message receive = MessageOf(receives_, lane, false);
    builder_.Exchange(lane == 0 ? main : workers[lane - 1], lane < sends_.used ? &send : nullptr,
                      lane < receives_.used ? &receive : nullptr);
  }
  if (uses(Verb::kLocalBeside)) {
    EmitLocal(step, Verb::kLocalBeside, exchanges == 0 ? main : workers.back());
  }
  if (!workers.empty()) Join(main, workers);
  if (uses(Verb::kLocalAfter)) EmitLocal(step, Verb::kLocalAfter, main);
}

[[gnu::flatten]] void Emitter::Emit(Rank position, std::span<const Action> actions,
                                    const Layouts& layouts) {
  me_ = position;
  layouts_ = layouts;
  sends_.last_peer = receives_.last_peer = kNoId;
  workers_.clear();
  while (!actions.empty()) {
    size_t count = 1;
    while (count < actions.size() && actions[count].step == actions[0].step) ++count;
    EmitStep(actions.first(count));
    actions = actions.subspan(count);
  }
  builder_.writer().Flush();
}

}  // namespace hcclsim
