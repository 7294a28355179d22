// The threads, kernels and primitives of custom operators.
#include <cmath>

#include "simulator/runtime/server/machine.h"

namespace hcclsim::runtime {
namespace {

using wire::Verb;

constexpr uint64_t kMostThreads = 1024;

absl::Status CheckReduction(Chip chip, bool local, uint64_t type, uint64_t op) {
  if (type >= EnumNames<DataType>::kMembers.size() || op > static_cast<uint64_t>(ReduceOp::kMin)) {
    return Invalid("HCCL has no data type {} with a reduction {}", type, op);
  }
  const Reduction reduction{static_cast<DataType>(type), static_cast<ReduceOp>(op)};
  // On all the older chips, HCOMM takes just what the A2's SDMA can reduce.
  if (!local || chip == Chip::k950 || chip == Chip::kIdeal ||
      CanReduceInline(Chip::kA2, Transport::kSdma, reduction.dtype, reduction.op)) {
    return absl::OkStatus();
  }
  return Invalid(
      "chip {} cannot reduce {} by {}; use int8, int16, int32, fp16, fp32 or bf16, with sum, max "
      "or min",
      NameOf(chip), LowerNameOf(reduction.dtype), LowerNameOf(reduction.op));
}

// The builder makes a notify or a queue when a task first needs it, and `work` then names it.
Work Naming(std::string notify, std::string queue, Work work) {
  return [notify = std::move(notify), queue = std::move(queue), work = std::move(work)](
             ScheduleBuilder& builder, Thread thread) {
    ScheduleWriter& writer = builder.writer();
    const auto notifies = static_cast<NotifyId>(writer.resources().notifies.size());
    const auto queues = static_cast<QueueId>(writer.resources().queues.size());
    work(builder, thread);
    if (writer.resources().notifies.size() > notifies)
      writer.Label(Labelled::kNotify, notifies, notify);
    if (writer.resources().queues.size() > queues) writer.Label(Labelled::kQueue, queues, queue);
  };
}

absl::Status CheckIndex(uint64_t index, uint64_t notifies) {
  return index < notifies
             ? absl::OkStatus()
             : Invalid("the notify's index is {}, and only {} were acquired", index, notifies);
}

}  // namespace

absl::Status Machine::CheckEngine(uint64_t engine) const {
  if (engine == kAivEngine) {
    return absl::UnimplementedError(
        "AIV kernels and their engine are not supported; use the AI CPU, or the CCU of a 950");
  }
  if (engine == kCcuEngine) return CheckHasCcu();
  return engine < kAivEngine
             ? absl::OkStatus()
             : Invalid("the engine is {}; use 0 to 3, or 5", static_cast<int32_t>(engine));
}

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
    if (index == threads.size()) {
      const Thread thread = recorder_.NewThread(member->rank);
      Label(Labelled::kStream, thread, fmt::format("thread {}{}", index, Where("acquired")));
      threads.push_back(lanes_.Add({thread}));
    }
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
  ExcuseShortages();
  return Message();
}

// On a device the kernel runs when its stream reaches it, so its tasks are queued no earlier. When
// a thread's queue is full, the kernel waits for its oldest task, and so do the other threads'
// later tasks.
void Machine::SubmitTasks(Kernel& kernel) {
  std::vector<KernelTask> tasks = std::exchange(kernel.tasks, {});
  std::map<Thread, std::vector<size_t>> queued;  // indices of `tasks`
  std::vector<EventId> ends(tasks.size(), kNoId);
  std::vector<EventId> room(tasks.size(), kNoId);
  for (size_t index = 0; index < tasks.size() && cluster_.chip() != Chip::kIdeal; ++index) {
    const Thread thread = tasks[index].thread;
    std::vector<size_t>& own = queued[thread];
    own.push_back(index);
    if (own.size() < kQueueDepth || index + 1 == tasks.size() || tasks[index + 1].thread == thread)
      continue;
    room[index] = ends[own[own.size() - kQueueDepth]] = recorder_.NewEvent();
    full_queues_[room[index]] = {kernel.stream, thread, tasks[index].site};
  }
  EventId reached = recorder_.NewEvent();
  recorder_.Record(kernel.stream, reached);
  for (size_t index = 0; index < tasks.size(); ++index) {
    auto& [thread, site, work] = tasks[index];
    recorder_.SetSite(site);
    recorder_.Follow(thread, reached);
    recorder_.Queue(thread, ExpansionMode::kAiCpu, std::move(work));
    if (ends[index] != kNoId) recorder_.Record(thread, ends[index]);
    if (room[index] == kNoId) continue;
    recorder_.Follow(kernel.stream, room[index]);
    recorder_.Record(kernel.stream, reached = recorder_.NewEvent());
  }
  recorder_.SetSite(asking_->site);
}

// The kernel holds its stream while it waits, so all that it queues later comes after the join. It
// goes on no sooner than its stream has reached it, even if the thread is idle.
Machine::Answer Machine::JoinThread(Session& session, uint64_t handle) {
  HCCLSIM_ASSIGN_OR_RETURN(const Lane* lane, lanes_.Find(handle));
  if (!session.kernel || (cluster_.chip() != Chip::k950 && cluster_.chip() != Chip::kIdeal)) {
    return absl::UnimplementedError("HCOMM supports it only in a kernel on the 950");
  }
  const Rank rank = recorder_.RankOf(session.kernel->stream);
  if (recorder_.RankOf(lane->thread) != rank) {
    return Invalid("the thread is rank {}'s, and the kernel rank {}'s",
                   recorder_.RankOf(lane->thread), rank);
  }
  SubmitTasks(*session.kernel);
  recorder_.FollowThread(session.kernel->stream, lane->thread);
  const EventId joined = recorder_.NewEvent();
  recorder_.Record(session.kernel->stream, joined);
  GiveUpProofs(rank,
               "a kernel joins its threads and may then compute with its own CPU, which no task "
               "stands for and which takes no simulated time");
  session.wait = {"HcommThreadJoin", rank, [this, joined]() -> std::optional<Answer> {
                    return recorder_.Passed(joined) ? std::optional(Message()) : std::nullopt;
                  }};
  return Message();
}

Machine::Answer Machine::EndKernel(Session& session, uint64_t result) {
  if (!session.kernel) return Invalid("no kernel is running");
  Kernel kernel = *std::exchange(session.kernel, std::nullopt);
  if (result != 0) {
    const std::string reason =
        fmt::format("a kernel of rank {} returned {}", recorder_.RankOf(kernel.stream), result);
    if (run_.failure.empty()) run_.failure = reason;
    return absl::AbortedError(reason);
  }
  SubmitTasks(kernel);
  return Message();
}

absl::StatusOr<Work> Machine::MoveWork(Thread own, Message& request) {
  const Rank rank = recorder_.RankOf(own);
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
  if (reduces) HCCLSIM_RETURN_IF_ERROR(CheckReduction(cluster_.chip(), end == nullptr, type, op));
  if (count == 0) return Work([](ScheduleBuilder&, Thread) {});
  if (count > kDeviceBytes) {
    return OutOfBounds(
        fmt::format("rank {} moves a count of {}, which is more than a device holds", rank, count));
  }
  const Rank peer = end != nullptr ? end->peer : rank;
  HCCLSIM_ASSIGN_OR_RETURN(Address dst,
                           Resolve(dst_pointer, reads ? rank : peer, "the destination of a task"));
  HCCLSIM_ASSIGN_OR_RETURN(const Address src,
                           Resolve(src_pointer, reads ? peer : rank, "the source of a task"));
  const Reduction reduction{static_cast<DataType>(type), static_cast<ReduceOp>(op)};
  const uint64_t bytes = count * (reduces ? SizeOf(reduction.dtype) : 1);
  // A copy onto itself changes no byte, so it races with no reader. It still reads and takes time.
  if (dst == src && !reduces) dst = recorder_.DiscardBuffer(own, bytes);
  return Naming("", end != nullptr ? end->name : "",
                [=, channel = end != nullptr ? end->handle : ChannelHandle()](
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
  const auto name = [&](const Lane& owner) {
    return fmt::format("notify {} of {}", index,
                       resources().LabelOf(Labelled::kStream, owner.thread));
  };
  if (handle == 0) {
    HCCLSIM_RETURN_IF_ERROR(CheckIndex(index, lane.notifies));
    return Naming(name(lane), "", [index](ScheduleBuilder& builder, Thread thread) {
      builder.WaitOnThread(thread, index);
    });
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Lane* target, lanes_.Find(handle));
  HCCLSIM_RETURN_IF_ERROR(CheckIndex(index, target->notifies));
  if (recorder_.RankOf(target->thread) != recorder_.RankOf(lane.thread)) {
    return Invalid("the two threads are on different ranks; use a channel");
  }
  return Naming(name(*target), "",
                [index, target = target->thread](ScheduleBuilder& builder, Thread thread) {
                  builder.RecordOnThread(thread, target, index);
                });
}

absl::StatusOr<Work> Machine::ChannelWork(Rank rank, Verb verb, Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(const ChannelEnd* end, FindChannel(request.Take(), rank));
  const ChannelHandle channel = end->handle;
  if (verb == Verb::kFenceChannel && cluster_.chip() != Chip::k950) {
    if (recorder_.builder().TransportOf(channel) == Transport::kRdma) ++idle_fences_;
    return Work([](ScheduleBuilder&, Thread) {});
  }
  if (verb != Verb::kSignalChannel) {
    return Work(
        [channel](ScheduleBuilder& builder, Thread thread) { builder.Drain(thread, channel); });
  }
  const bool waits = request.Take() != 0;
  const auto index = static_cast<uint32_t>(request.Take());
  const auto other = channel_ends_.find({end->comm, end->peer, end->rank, end->tag});
  const ChannelEnd* owner =
      waits || other == channel_ends_.end() ? end : *channels_.Find(other->second);
  HCCLSIM_RETURN_IF_ERROR(CheckIndex(index, owner->notifies));
  return Naming(fmt::format("notify {} of {}", index, owner->name), end->name,
                [=](ScheduleBuilder& builder, Thread thread) {
                  waits ? builder.Wait(thread, channel, index)
                        : builder.Record(thread, channel, index);
                });
}

absl::StatusOr<Work> Machine::NotifyWork(Rank rank, Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(const NotifyId* notify, notifies_.Find(request.Take()));
  if (const Rank owner = resources().notifies[*notify].owner; owner != rank) {
    return Invalid("the notify is rank {}'s, and is used on rank {}", owner, rank);
  }
  const Task task =
      ScheduleWriter::NotifyTask(request.Take() != 0 ? Kind::kWait : Kind::kLocalRecord, *notify);
  return Work(
      [task](ScheduleBuilder& builder, Thread thread) { builder.writer().Append(thread, task); });
}

absl::StatusOr<Work> Machine::PrimitiveWork(const Lane& lane, Verb verb, Message& request) {
  if (verb == Verb::kMove) return MoveWork(lane.thread, request);
  if (verb == Verb::kSignalThread) return ThreadSignalWork(lane, request);
  const Rank rank = recorder_.RankOf(lane.thread);
  return verb == Verb::kSignalNotify ? NotifyWork(rank, request) : ChannelWork(rank, verb, request);
}

Machine::Answer Machine::QueuePrimitive(Session& session, Verb verb, Message& request) {
  const uint64_t handle = request.Take();
  // ACL's calls take a null stream for the default one.
  HCCLSIM_ASSIGN_OR_RETURN(const Lane* lane, verb == Verb::kSignalNotify
                                                 ? FindStream(session, handle)
                                                 : lanes_.Find(handle));
  const Rank rank = recorder_.RankOf(lane->thread);
  HCCLSIM_ASSIGN_OR_RETURN(Work work, PrimitiveWork(*lane, verb, request));
  Drive(session, rank);
  if (session.kernel) {
    session.kernel->tasks.push_back({lane->thread, session.site, std::move(work)});
  } else {
    recorder_.FollowHost(lane->thread);
    recorder_.Queue(lane->thread, ExpansionMode::kHost, std::move(work));
  }
  return Message();
}

}  // namespace hcclsim::runtime
