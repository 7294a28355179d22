// The threads, channels, kernels and primitives of custom operators.
#include <cmath>

#include "simulator/runtime/server/machine.h"

namespace hcclsim::runtime {
namespace {

using wire::Verb;

constexpr uint64_t kMostChannelNotifies = 64;
constexpr uint64_t kMostThreads = 1024;
constexpr uint64_t kProtocols = 10;

// CPU, CPU_TS, AICPU and AICPU_TS are 0 to 3.
absl::Status CheckEngine(uint64_t engine) {
  if (engine == 4 || engine == 5) {
    return absl::UnimplementedError("the AIV and CCU engines are not supported");
  }
  return engine < 4 ? absl::OkStatus()
                    : Invalid("the engine is {}; use 0 to 3", static_cast<int32_t>(engine));
}

absl::Status CheckIndex(uint64_t index, uint64_t notifies) {
  return index < notifies
             ? absl::OkStatus()
             : Invalid("the notify's index is {}, and only {} were acquired", index, notifies);
}

}  // namespace

Machine::Answer Machine::AcquireThreads(Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(Member * member, members_.Find(request.Take()));
  const uint64_t engine = request.Take();
  const uint64_t count = request.Take();
  const uint64_t notifies = request.Take();
  HCCLSIM_RETURN_IF_ERROR(CheckEngine(engine));
  if (count == 0 || count > kMostThreads) {
    return Invalid("the number of threads is {}; use 1 to {}", count, kMostThreads);
  }
  std::vector<uint64_t>& threads = member->threads[engine];
  Message reply;
  for (size_t index = 0; index < count; ++index) {
    if (index == threads.size()) threads.push_back(lanes_.Add({recorder_.NewThread(member->rank)}));
    HCCLSIM_ASSIGN_OR_RETURN(Lane * lane, lanes_.Find(threads[index]));
    lane->notifies = std::max(lane->notifies, notifies);
    reply.Put(threads[index]);
  }
  return reply;
}

Machine::Answer Machine::StreamAsThread(Session& session, Message& request) {
  HCCLSIM_RETURN_IF_ERROR(members_.Find(request.Take()).status());
  const uint64_t stream = request.Take();
  if (stream == 0) return absl::OutOfRangeError("the stream is null");
  HCCLSIM_ASSIGN_OR_RETURN(Lane * lane, FindStream(session, stream));
  lane->notifies = std::max(lane->notifies, request.Take());
  return Message{stream};
}

Machine::Answer Machine::AcquireChannels(Session& session, Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(const Member* member, members_.Find(request.Take()));
  const uint64_t engine = request.Take();
  HCCLSIM_RETURN_IF_ERROR(CheckEngine(engine));
  const std::vector<Rank>& ranks = resources().comms[member->comm].members;
  const std::vector<uint64_t> descriptions = request.TakeList();
  Wait wait{"HcclChannelAcquire", member->rank};
  std::vector<decltype(channel_ends_)::key_type> other_ends;
  Message reply;
  for (size_t first = 0; first + 3 <= descriptions.size(); first += 3) {
    const auto [position, protocol, notifies] =
        std::tuple(descriptions[first], descriptions[first + 1], descriptions[first + 2]);
    if (position >= ranks.size() || position == member->position) {
      return Invalid("remoteRank is {}; use another rank below {}", position, ranks.size());
    }
    if (protocol >= kProtocols) {
      return Invalid("channelProtocol is {}; use 0 to {}", static_cast<int32_t>(protocol),
                     kProtocols - 1);
    }
    if (notifies > kMostChannelNotifies) {
      return Invalid("notifyNum is {}; use 0 to {}", notifies, kMostChannelNotifies);
    }
    const Rank peer = ranks[position];
    if (!cluster_.TransportBetween(member->rank, peer)) {
      return Invalid("the cluster has no link between ranks {} and {}", member->rank, peer);
    }
    const auto tag = static_cast<uint8_t>(engine * kProtocols + protocol);
    uint64_t& handle = channel_ends_[{member->comm, member->rank, peer, tag}];
    if (handle == 0) {
      handle = channels_.Add({recorder_.builder().Connect(member->comm, member->rank, peer, tag),
                              member->comm, member->rank, peer, tag});
    }
    ChannelEnd& end = **channels_.Find(handle);
    end.notifies = std::max(end.notifies, notifies);
    devices_[member->rank].channel_peers.insert(peer);
    other_ends.emplace_back(member->comm, peer, member->rank, tag);
    wait.peers.push_back(peer);
    reply.Put(handle);
  }
  Drive(session, member->rank);
  wait.poll = [this, &session, other_ends, reply]() -> std::optional<Answer> {
    session.wait->peers.clear();
    for (const auto& end : other_ends) {
      if (!channel_ends_.contains(end)) session.wait->peers.push_back(std::get<1>(end));
    }
    return session.wait->peers.empty() ? std::optional(reply) : std::nullopt;
  };
  session.wait = std::move(wait);
  return Message();
}

absl::StatusOr<Machine::ChannelEnd*> Machine::FindChannel(uint64_t handle, Rank rank) {
  HCCLSIM_ASSIGN_OR_RETURN(ChannelEnd * end, channels_.Find(handle));
  if (end->rank != rank) {
    return Invalid("the channel is rank {}'s, and is used on rank {}", end->rank, rank);
  }
  return end;
}

Machine::Answer Machine::StagingBuffer(Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(const Member* member, members_.Find(request.Take()));
  Rank owner = member->rank;
  if (const uint64_t channel = request.Take(); channel != 0) {
    HCCLSIM_ASSIGN_OR_RETURN(const ChannelEnd* end, FindChannel(channel, member->rank));
    owner = end->peer;
  }
  const uint64_t bytes = 2 * member->settings.build.buffsize;
  const Heap::Block* block =
      heap_.Place(BufferOf(recorder_.builder().CclBuffer(member->comm, owner, bytes)), bytes);
  if (block == nullptr) {
    return absl::ResourceExhaustedError("the run has used up its 4 TiB of device addresses");
  }
  return Message{block->offset, bytes};
}

Machine::Answer Machine::BeginKernel(Session& session, uint64_t stream) {
  HCCLSIM_ASSIGN_OR_RETURN(const Lane* lane, FindStream(session, stream));
  const Thread thread = lane->thread;
  // Within a claim, the start of the call already stands for the launch.
  if (lane->claims.empty()) recorder_.HostSpends(recorder_.RankOf(thread), options_.launch);
  recorder_.FollowHost(thread);
  if (const double launch_us =
          cluster_.description().modes[static_cast<size_t>(ExpansionMode::kAiCpu)].launch_us;
      lane->claims.empty() && launch_us > 0) {
    recorder_.Queue(
        thread, ExpansionMode::kHost, [launch_us](ScheduleBuilder& builder, Thread own) {
          builder.writer().Append(
              own, builder.writer().ActivityTask(
                       Kind::kCompute, {"aicpu_kernel", std::llround(launch_us * kMicrosecond)}));
        });
  }
  session.kernel = {thread};
  return Message();
}

// On a device the kernel runs when its stream reaches it, so its tasks are queued no earlier.
Machine::Answer Machine::EndKernel(Session& session, uint64_t result) {
  if (!session.kernel) return Invalid("no kernel is running");
  const Kernel kernel = *std::exchange(session.kernel, std::nullopt);
  if (result != 0) {
    const std::string reason =
        fmt::format("a kernel of rank {} returned {}", recorder_.RankOf(kernel.stream), result);
    if (run_.failure.empty()) run_.failure = reason;
    return absl::AbortedError(reason);
  }
  const EventId started = recorder_.NewEvent();
  recorder_.Record(kernel.stream, started);
  for (const auto& [thread, work] : kernel.tasks) {
    recorder_.Follow(thread, started);
    recorder_.Queue(thread, ExpansionMode::kAiCpu, work);
  }
  return Message();
}

absl::StatusOr<Work> Machine::MoveWork(Rank rank, Message& request) {
  const ChannelEnd* end = nullptr;
  if (const uint64_t channel = request.Take(); channel != 0) {
    HCCLSIM_ASSIGN_OR_RETURN(end, FindChannel(channel, rank));
  }
  const bool reads = request.Take() != 0;
  const uint64_t dst_pointer = request.Take();
  const uint64_t src_pointer = request.Take();
  const uint64_t count = request.Take();
  const uint64_t type = request.Take();
  const uint64_t op = request.Take();
  const bool reduces = type != wire::kUnset;
  if (reduces && (type >= EnumNames<DataType>::kMembers.size() ||
                  op > static_cast<uint64_t>(ReduceOp::kMin))) {
    return Invalid("HCCL has no data type {} with a reduction {}", type, op);
  }
  if (count == 0) return Work([](ScheduleBuilder&, Thread) {});
  if (count > kDeviceBytes) {
    return OutOfBounds(
        fmt::format("rank {} moves a count of {}, which is more than a device holds", rank, count));
  }
  const Rank peer = end != nullptr ? end->peer : rank;
  HCCLSIM_ASSIGN_OR_RETURN(const Address dst,
                           Resolve(dst_pointer, reads ? rank : peer, "the destination of a task"));
  HCCLSIM_ASSIGN_OR_RETURN(const Address src,
                           Resolve(src_pointer, reads ? peer : rank, "the source of a task"));
  const Reduction reduction{static_cast<DataType>(type), static_cast<ReduceOp>(op)};
  const uint64_t bytes = count * (reduces ? SizeOf(reduction.dtype) : 1);
  return Work([=, channel = end != nullptr ? end->handle : ChannelHandle()](
                  ScheduleBuilder& builder, Thread thread) {
    if (channel.end == kNoId) {
      return reduces ? builder.LocalReduce(thread, dst, src, bytes, reduction)
                     : builder.LocalCopy(thread, dst, src, bytes);
    }
    if (reads) {
      return reduces ? builder.ReadReduce(thread, channel, dst, src, bytes, reduction)
                     : builder.Read(thread, channel, dst, src, bytes);
    }
    return reduces ? builder.WriteReduce(thread, channel, dst, src, bytes, reduction)
                   : builder.Write(thread, channel, dst, src, bytes);
  });
}

absl::StatusOr<Work> Machine::ThreadSignalWork(const Lane& lane, Message& request) {
  const uint64_t handle = request.Take();
  const auto index = static_cast<uint32_t>(request.Take());
  if (handle == 0) {
    HCCLSIM_RETURN_IF_ERROR(CheckIndex(index, lane.notifies));
    return Work(
        [index](ScheduleBuilder& builder, Thread thread) { builder.WaitOnThread(thread, index); });
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Lane* target, lanes_.Find(handle));
  HCCLSIM_RETURN_IF_ERROR(CheckIndex(index, target->notifies));
  if (recorder_.RankOf(target->thread) != recorder_.RankOf(lane.thread)) {
    return Invalid("the two threads are on different ranks; use a channel");
  }
  return Work([index, target = target->thread](ScheduleBuilder& builder, Thread thread) {
    builder.RecordOnThread(thread, target, index);
  });
}

absl::StatusOr<Work> Machine::ChannelWork(Rank rank, Verb verb, Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(const ChannelEnd* end, FindChannel(request.Take(), rank));
  const ChannelHandle channel = end->handle;
  if (verb == Verb::kDrainChannel) {
    return Work(
        [channel](ScheduleBuilder& builder, Thread thread) { builder.Drain(thread, channel); });
  }
  const bool waits = request.Take() != 0;
  const auto index = static_cast<uint32_t>(request.Take());
  const auto other = channel_ends_.find({end->comm, end->peer, end->rank, end->tag});
  HCCLSIM_RETURN_IF_ERROR(CheckIndex(index, waits || other == channel_ends_.end()
                                                ? end->notifies
                                                : (*channels_.Find(other->second))->notifies));
  return Work([=](ScheduleBuilder& builder, Thread thread) {
    waits ? builder.Wait(thread, channel, index) : builder.Record(thread, channel, index);
  });
}

Machine::Answer Machine::QueuePrimitive(Session& session, Verb verb, Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(const Lane* lane, lanes_.Find(request.Take()));
  const Rank rank = recorder_.RankOf(lane->thread);
  HCCLSIM_ASSIGN_OR_RETURN(Work work, verb == Verb::kMove ? MoveWork(rank, request)
                                      : verb == Verb::kSignalThread
                                          ? ThreadSignalWork(*lane, request)
                                          : ChannelWork(rank, verb, request));
  Drive(session, rank);
  if (session.kernel) {
    session.kernel->tasks.emplace_back(lane->thread, std::move(work));
  } else {
    recorder_.FollowHost(lane->thread);
    recorder_.Queue(lane->thread, ExpansionMode::kHost, std::move(work));
  }
  return Message();
}

}  // namespace hcclsim::runtime
