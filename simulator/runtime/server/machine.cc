// Takes requests in and hands answers out.
#include "simulator/runtime/server/machine.h"

#include "hccl/cluster_files/cluster_files.h"
#include "hccl/text/file.h"
#include "simulator/runtime/server/kernel_file.h"

namespace hcclsim::runtime {
namespace {

using wire::Outcome;
using wire::Verb;

Outcome OutcomeOf(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) return Outcome::kBadArgument;
  if (absl::IsOutOfRange(status)) return Outcome::kBadPointer;
  if (absl::IsFailedPrecondition(status)) return Outcome::kNoDevice;
  if (absl::IsResourceExhausted(status)) return Outcome::kNoMemory;
  if (absl::IsUnavailable(status)) return Outcome::kUnavailable;
  if (absl::IsInternal(status)) return Outcome::kOutOfOrder;
  return absl::IsUnimplemented(status) ? Outcome::kNotSupported : Outcome::kFailed;
}

// It gives no reason where the report is still to come, so that the report stands first.
absl::Status RunHasFailed(const RunOptions& options) {
  return absl::AbortedError(options.on_failure ? "the run has failed, as reported" : "");
}

// What a program does to clean up still works after a failure.
bool NeedsLiveRun(Verb verb) {
  return verb > Verb::kHostAccess && verb != Verb::kDestroyStream && verb != Verb::kDestroyEvent &&
         verb != Verb::kLeaveComm && verb != Verb::kCcuDestroyInstance;
}

absl::StatusOr<Message> ReadKernelFile(const std::string& path) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  return At(path, ReadKernels(text));
}

}  // namespace

Machine::Machine(const RunOptions& options, Heap& heap)
    : options_(options),
      cluster_(options.cluster),
      heap_(heap),
      recorder_(cluster_, options.build.wqe_mode, options.data, heap),
      devices_(cluster_.ranks()) {}

void Machine::Handle(SessionId id, Message request) {
  Session& session = sessions_[id];
  const auto verb = static_cast<Verb>(request.Take());
  if (verb != Verb::kHello) session.site = recorder_.sites().Known(request.Take());
  recorder_.SetSite(session.site);
  asking_ = &session;
  const Answer answer =
      failed_ && NeedsLiveRun(verb) ? RunHasFailed(options_) : Dispatch(session, verb, request);
  if (!session.wait) Reply(id, answer);
}

void Machine::Reply(SessionId session, const Answer& answer) {
  answers_.emplace_back(
      session, answer.ok() ? Message{0}.PutAll(*answer)
                           : Message{static_cast<uint64_t>(OutcomeOf(answer.status()))}.PutText(
                                 MessageOf(answer.status())));
}

std::vector<std::pair<SessionId, Message>> Machine::TakeAnswers() {
  if (!failed_ && !Waiting().empty()) {
    if (std::optional<Finding> finding = Advance()) Fail(*std::move(finding));
  }
  for (auto& [id, session] : sessions_) {
    if (!session.wait) continue;
    recorder_.SetSite(session.site);
    const std::optional<Answer> answer =
        failed_ ? Answer(RunHasFailed(options_)) : session.wait->poll();
    if (!answer) continue;
    session.wait.reset();
    Reply(id, *answer);
  }
  return std::exchange(answers_, {});
}

void Machine::Drive(Session& session, Rank rank) {
  session.driven.insert(rank);
  devices_[rank].ever_driven = true;
  devices_[rank].abandoned = false;
}

Machine::Answer Machine::Dispatch(Session& session, Verb verb, Message& request) {
  using enum Verb;
  switch (verb) {
    case kHello:
      return Hello(session, request);
    case kGoodbye:
      session.said_goodbye = true;
      return Message();
    case kDefineSite:
      return Message{recorder_.sites().Define(request)};
    case kCrash:
      return NoteSignal(session, request);
    case kRefusal:
      return NoteRefusal(session, request);
    case kHasPassed:
      return Message{recorder_.Passed(static_cast<EventId>(request.Take()))};
    case kMallocForHost:
      return MallocForHost(session, request);
    case kFreeForHost:
      return FreeForHost(request.Take());
    case kSetDevice:
    case kResetDevice:
      return SetDevice(session, request.Take(), verb == kResetDevice);
    case kGetDevice:
      HCCLSIM_RETURN_IF_ERROR(CurrentRank(session).status());
      return Message{*session.device};
    case kDeviceSeat:
    case kDeviceLink:
      return DescribeDevice(session, verb, request);
    case kMalloc:
      return Malloc(session, request.Take());
    case kFree:
      return Free(request.Take());
    case kMemoryInfo:
      HCCLSIM_RETURN_IF_ERROR(CurrentRank(session).status());
      return Message{kDeviceBytes - devices_[session.rank].allocated, kDeviceBytes};
    case kHostAccess:
      return HostAccess(request);
    case kCopyOnStream:
      return CopyOnStream(session, request);
    case kCreateStream:
      HCCLSIM_RETURN_IF_ERROR(CurrentRank(session).status());
      return Message{NewStream(session.rank)};
    case kDestroyStream:
    case kSyncStream:
      return SyncStreams(session, {request.Take()}, verb == kDestroyStream);
    case kSyncDevice:
      HCCLSIM_RETURN_IF_ERROR(CurrentRank(session).status());
      return SyncStreams(session, devices_[session.rank].streams, /*destroy=*/false);
    case kCreateEvent:
      uses_clocks_ = true;
      return Message{events_.Add({.waits_for_next_record = request.Take() != 0})};
    case kDestroyEvent:
    case kRecordEvent:
    case kResetEvent:
    case kWaitEvent:
    case kSyncEvent:
      return UseEvent(session, verb, request);
    case kElapsedTime:
      return ElapsedTime(request);
    case kCreateNotify:
      return CreateNotify(session);
    case kJoinComm:
      return JoinComm(session, request);
    case kCountTableRanks: {
      const std::string path = request.TakeText();
      HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
      HCCLSIM_ASSIGN_OR_RETURN(const Cluster table, At(path, ReadCluster(text)));
      return Message{table.ranks()};
    }
    case kLeaveComm:
      return LeaveComm(request.Take());
    case kLink:
      return Link(request);
    case kCall:
    case kBeginClaim:
    case kBeginPublicCall:
    case kEndClaim:
      return QueueCall(session, verb, request);
    case kAcquireThreads:
      return AcquireThreads(request);
    case kStreamAsThread:
      return StreamAsThread(session, request);
    case kAcquireChannels:
      return AcquireChannels(session, request);
    case kStagingBuffer:
      return StagingBuffer(request);
    case kChannelNotifies: {
      HCCLSIM_ASSIGN_OR_RETURN(const ChannelEnd* end, channels_.Find(request.Take()));
      return Message{end->notifies};
    }
    case kReadKernelFile:
      return ReadKernelFile(request.TakeText());
    case kBeginKernel:
      return BeginKernel(session, request.Take());
    case kEndKernel:
      return EndKernel(session, request.Take());
    case kMove:
    case kSignalThread:
    case kSignalChannel:
    case kSignalNotify:
    case kDrainChannel:
    case kFenceChannel:
      return QueuePrimitive(session, verb, request);
    case kJoinThread:
      return JoinThread(session, request.Take());
    case kCcuInstanceOfComm:
    case kCcuAssignInstance:
    case kCcuCreateInstance:
    case kCcuDestroyInstance:
    case kCcuCounts:
    case kCcuReserve:
    case kCcuReservedAddress:
    case kCcuBeginRound:
    case kCcuRegister:
    case kCcuAbortRound:
    case kCcuEndRound:
    case kCcuArguments:
    case kCcuToken:
    case kCcuLaunch:
      return UseCcu(session, verb, request);
  }
  return absl::UnimplementedError("not supported by this version of the simulator");
}

}  // namespace hcclsim::runtime
