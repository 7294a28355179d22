// Devices, memory, streams, events and notifies.
#include "hccl/cluster/fabric.h"
#include "hccl/text/numbers.h"
#include "simulator/runtime/server/machine.h"

namespace hcclsim::runtime {
namespace {

using wire::Verb;

// The ideal cluster has the SDMA links of an A2.
std::string SocName(Chip chip) {
  constexpr std::array kNames = {"Ascend910B1",    "Ascend910A",  "Ascend910B1",
                                 "Ascend910_9391", "Ascend950PR", "Ascend310P3"};
  return kNames[static_cast<size_t>(chip)];
}

}  // namespace

// Under a launcher, a process sits on the server of the rank with its number.
std::vector<Rank> Machine::VisibleRanks(const Session& session) const {
  const uint32_t server = cluster_.ServerOf(
      session.launcher_rank == wire::kUnset ? 0 : static_cast<Rank>(session.launcher_rank));
  std::vector<Rank> ranks;
  for (Rank rank = 0; rank < cluster_.ranks(); ++rank) {
    if (cluster_.chip() == Chip::kIdeal || cluster_.ServerOf(rank) == server) ranks.push_back(rank);
  }
  return ranks;
}

Machine::Answer Machine::Hello(Session& session, Message& request) {
  if (request.Take() != wire::kVersion) {
    return Invalid("the program's libraries are from another version of hcclsim; link it again");
  }
  session.process = request.Take();
  const uint64_t launcher_rank = request.Take();
  session.speaks_for_process = request.Take() != 0;
  if (launcher_rank != wire::kUnset && launcher_rank >= cluster_.ranks()) {
    return Invalid("this process is rank {}, and the cluster has {} ranks; use a larger --cluster",
                   launcher_rank, cluster_.ranks());
  }
  session.launcher_rank = launcher_rank;
  return Message{VisibleRanks(session).size()}.PutText(SocName(cluster_.chip()));
}

absl::StatusOr<Rank> Machine::RankOfDevice(const Session& session, uint64_t device) const {
  const std::vector<Rank> visible = VisibleRanks(session);
  // A lone process may go on counting into the other servers.
  const size_t devices = session.launcher_rank == wire::kUnset ? cluster_.ranks() : visible.size();
  if (device >= devices) {
    return Invalid("the device is {}; use 0 to {}, or a larger cluster",
                   static_cast<int32_t>(device), devices - 1);
  }
  return session.launcher_rank == wire::kUnset ? static_cast<Rank>(device) : visible[device];
}

Machine::Answer Machine::DescribeDevice(const Session& session, Verb verb, Message& request) {
  enum : uint8_t { kHccsBit = 0x01, kSioBit = 0x20, kHccsSwitchBit = 0x40 };
  HCCLSIM_ASSIGN_OR_RETURN(const Rank rank, RankOfDevice(session, request.Take()));
  if (verb == Verb::kDeviceSeat) {
    return Message{cluster_.ServerOf(rank), cluster_.PodOf(rank), cluster_.DeviceOf(rank)};
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Rank other, RankOfDevice(session, request.Take()));
  if (other == rank) return Invalid("both devices are rank {}; use two different ones", rank);
  const std::optional<LinkKind> kind = cluster_.fabric().KindBetween(rank, other, std::nullopt);
  if (kind == LinkKind::kHccs || kind == LinkKind::kPort) return Message{kHccsBit};
  if (kind == LinkKind::kSio) return Message{kSioBit};
  return kind == LinkKind::kHccsSwitch ? Message{kHccsSwitchBit} : Message{0};
}

Machine::Answer Machine::SetDevice(Session& session, uint64_t device, bool reset) {
  HCCLSIM_ASSIGN_OR_RETURN(const Rank rank, RankOfDevice(session, device));
  if (reset) {
    if (session.device == device) session.device.reset();
    session.driven.erase(rank);
    return Message();
  }
  session.device = device;
  session.rank = rank;
  devices_[rank].process = session.process;
  devices_[rank].abandoned = false;
  return Message();
}

absl::StatusOr<Rank> Machine::CurrentRank(const Session& session) const {
  if (!session.device) {
    return absl::FailedPreconditionError("this thread has no device; call aclrtSetDevice first");
  }
  return session.rank;
}

absl::StatusOr<Address> Machine::Resolve(uint64_t pointer, Rank rank, std::string_view what) {
  if (pointer == wire::kNullPointer) return absl::OutOfRangeError(fmt::format("{} is null", what));
  const std::string subject = rank == kEveryRank
                                  ? std::string(what)
                                  : fmt::format("{}, which must be on rank {},", what, rank);
  const Heap::Block* block = heap_.Near(pointer);
  if (block == nullptr) return OutOfBounds(fmt::format("{} is not device memory", subject));
  const Buffer& buffer = resources().buffers[block->buffer];
  const std::string name = fmt::format("{}:{}", buffer.rank, buffer.name);
  if (pointer < block->offset) {
    return OutOfBounds(fmt::format("{} lies {} bytes before the buffer {}", subject,
                                   block->offset - pointer, name));
  }
  if (block->freed) {
    return OutOfBounds(fmt::format("{} lies in {}, which has been freed", subject, name));
  }
  if ((rank != kEveryRank && buffer.rank != rank) || pointer - block->offset >= kMaxBufferBytes) {
    return OutOfBounds(fmt::format("{} lies in or after the buffer {}", subject, name));
  }
  return BaseOf(block->buffer) + (pointer - block->offset);
}

Machine::Answer Machine::Malloc(Session& session, uint64_t bytes) {
  HCCLSIM_ASSIGN_OR_RETURN(const Rank rank, CurrentRank(session));
  Device& device = devices_[rank];
  if (bytes == 0) return Invalid("the size is 0");
  if (bytes > kDeviceBytes - device.allocated) {
    return absl::ResourceExhaustedError(
        fmt::format("{} is more than the {} that the device has left", BytesText(bytes),
                    BytesText(kDeviceBytes - device.allocated)));
  }
  const Address base = recorder_.builder().writer().AddBuffer(
      rank, fmt::format("malloc{}", device.allocations++), bytes, /*user=*/true);
  const Heap::Block* block = heap_.Place(BufferOf(base), bytes);
  if (block == nullptr) {
    return absl::ResourceExhaustedError("the run has used up its 4 TiB of device addresses");
  }
  device.allocated += bytes;
  if (const std::string where = Where("allocated"); !where.empty()) {
    Label(Labelled::kBuffer, BufferOf(base), "device memory" + where);
  }
  return Message{block->offset};
}

Machine::Answer Machine::MallocForHost(Session& session, Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(const Lane* lane, FindStream(session, request.Take()));
  const Rank rank = recorder_.RankOf(lane->thread);
  const uint64_t bytes = request.Take();
  if (bytes > kDeviceBytes) {
    return OutOfBounds(fmt::format("a copy of {} bytes is larger than a device", bytes));
  }
  const BufferId buffer = BufferOf(recorder_.builder().writer().AddBuffer(
      rank, fmt::format("host{}", devices_[rank].host_copies++), bytes, /*user=*/false));
  Label(Labelled::kBuffer, buffer, "the host's side of a copy" + Where("queued"));
  const Heap::Block* block = heap_.Place(buffer, bytes);
  if (block == nullptr) {
    return absl::ResourceExhaustedError("the run has used up its 4 TiB of device addresses");
  }
  return Message{block->offset};
}

Machine::Answer Machine::FreeForHost(uint64_t pointer) {
  HCCLSIM_ASSIGN_OR_RETURN(const Address address,
                           Resolve(pointer, kEveryRank, "the pointer to free"));
  heap_.Free(BufferOf(address));
  return Message();
}

Machine::Answer Machine::Free(uint64_t pointer) {
  HCCLSIM_ASSIGN_OR_RETURN(const Address address,
                           Resolve(pointer, kEveryRank, "the pointer to free"));
  const Buffer& buffer = resources().BufferAt(address);
  if (OffsetOf(address) != 0 || !recorder_.IsUserBuffer(BufferOf(address))) {
    return OutOfBounds(fmt::format("{} is freed, but aclrtMalloc did not give it",
                                   resources().AddressText(address)));
  }
  if (!failed_) recorder_.HostAccesses(Kind::kHostWrite, {address, buffer.bytes});
  devices_[buffer.rank].allocated -= buffer.bytes;
  heap_.Free(BufferOf(address));
  return Message();
}

Machine::Answer Machine::HostAccess(Message& request) {
  const std::array pointers = {std::pair(Kind::kHostRead, request.Take()),
                               std::pair(Kind::kHostWrite, request.Take())};
  const uint64_t bytes = request.Take();
  for (const auto& [kind, pointer] : pointers) {
    if (pointer == wire::kNullPointer || pointer == wire::kHostPointer) continue;
    const std::string_view what = kind == Kind::kHostRead ? "the source of a host's copy"
                                                          : "the destination of a host's copy";
    HCCLSIM_ASSIGN_OR_RETURN(const Address address, Resolve(pointer, kEveryRank, what));
    const uint64_t size = resources().BufferAt(address).bytes;
    if (bytes > size || OffsetOf(address) > size - bytes) {
      return OutOfBounds(fmt::format("{}, {} bytes at {}, leaves its buffer, which has {} bytes",
                                     what, bytes, resources().AddressText(address), size));
    }
    if (failed_) continue;
    recorder_.HostAccesses(kind, {address, bytes});
    if (kind == Kind::kHostWrite) {
      GiveUpProofs(resources().BufferAt(address).rank, "the host writes its output",
                   Range{address, bytes});
    }
  }
  return Message();
}

uint64_t Machine::NewStream(Rank rank) {
  Device& device = devices_[rank];
  if (device.spare_threads.empty()) device.spare_threads.push_back(recorder_.NewThread(rank));
  Label(Labelled::kStream, device.spare_threads.back(), "the caller's stream" + Where("created"));
  device.streams.push_back(lanes_.Add({device.spare_threads.back()}));
  device.spare_threads.pop_back();
  return device.streams.back();
}

absl::StatusOr<Machine::Lane*> Machine::FindStream(Session& session, uint64_t handle) {
  if (handle == 0) {
    HCCLSIM_ASSIGN_OR_RETURN(const Rank rank, CurrentRank(session));
    if (devices_[rank].default_stream == 0) devices_[rank].default_stream = NewStream(rank);
    handle = devices_[rank].default_stream;
  }
  HCCLSIM_ASSIGN_OR_RETURN(Lane * lane, lanes_.Find(handle));
  Drive(session, recorder_.RankOf(lane->thread));
  return lane;
}

Machine::Answer Machine::CopyOnStream(Session& session, Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(const Lane* lane, FindStream(session, request.Take()));
  const Rank rank = recorder_.RankOf(lane->thread);
  HCCLSIM_ASSIGN_OR_RETURN(const Address dst,
                           Resolve(request.Take(), kEveryRank, "the destination of a copy"));
  HCCLSIM_ASSIGN_OR_RETURN(const Address src,
                           Resolve(request.Take(), kEveryRank, "the source of a copy"));
  if (resources().BufferAt(dst).rank != rank || resources().BufferAt(src).rank != rank) {
    return absl::UnimplementedError("a queued copy between devices is not supported");
  }
  const uint64_t bytes = request.Take();
  if (bytes > kDeviceBytes) {
    return OutOfBounds(fmt::format("a copy of {} bytes is larger than a device", bytes));
  }
  recorder_.FollowHost(lane->thread);
  recorder_.Queue(lane->thread, ExpansionMode::kHost, [=](ScheduleBuilder& builder, Thread thread) {
    builder.LocalCopy(thread, dst, src, bytes);
  });
  const EventId end = recorder_.NewEvent();
  recorder_.Record(lane->thread, end);
  return Message{end};
}

Machine::Answer Machine::Synchronize(Session& session, std::string what, Rank rank,
                                     std::vector<EventId> events, std::function<void()> then) {
  session.wait = {
      std::move(what), rank,
      [this, rank, events = std::move(events), then = std::move(then)]() -> std::optional<Answer> {
        if (!std::ranges::all_of(events, [&](EventId event) { return recorder_.Passed(event); })) {
          return std::nullopt;
        }
        // Timing now, before any rank has gone on, gives the same contention on every run.
        if (uses_clocks_) recorder_.CatchUpClocks();
        for (const EventId event : events) recorder_.HostWaits(rank, event);
        if (then) then();
        return Message();
      }};
  return Message();
}

Machine::Answer Machine::SyncStreams(Session& session, const std::vector<uint64_t>& handles,
                                     bool destroy) {
  if (failed_ || handles.empty()) return Message();
  if (destroy && handles[0] == 0) return absl::OutOfRangeError("the stream is null");
  std::vector<EventId> ends;
  Thread thread = 0;
  for (const uint64_t handle : handles) {
    HCCLSIM_ASSIGN_OR_RETURN(const Lane* lane, FindStream(session, handle));
    thread = lane->thread;
    recorder_.Record(thread, ends.emplace_back(recorder_.NewEvent()));
  }
  const Rank rank = recorder_.RankOf(thread);
  if (!destroy) return Synchronize(session, "a synchronize", rank, ends);
  lanes_.Erase(handles[0]);
  std::erase(devices_[rank].streams, handles[0]);
  return Synchronize(session, "aclrtDestroyStream", rank, ends,
                     [this, rank, thread] { devices_[rank].spare_threads.push_back(thread); });
}

Machine::Answer Machine::UseEvent(Session& session, Verb verb, Message& request) {
  const uint64_t handle = request.Take();
  HCCLSIM_ASSIGN_OR_RETURN(Event * event, events_.Find(handle));
  if (verb == Verb::kDestroyEvent) {
    events_.Erase(handle);
  } else if (verb == Verb::kResetEvent) {
    // It is queued behind the stream's wait, so it takes effect after the record that ends that
    // wait.
    event->reset_when_recorded = event->awaited != kNoId;
    event->latest = kNoId;
  } else if (verb == Verb::kSyncEvent) {
    HCCLSIM_ASSIGN_OR_RETURN(const Rank rank, CurrentRank(session));
    if (event->latest != kNoId) {
      return Synchronize(session, "aclrtSynchronizeEvent", rank, {event->latest});
    }
  } else {
    HCCLSIM_ASSIGN_OR_RETURN(const Lane* lane, FindStream(session, request.Take()));
    recorder_.FollowHost(lane->thread);
    if (verb == Verb::kRecordEvent) {
      if (event->awaited != kNoId) --devices_[event->awaited_on].unrecorded_events;
      const EventId id =
          event->awaited != kNoId ? std::exchange(event->awaited, kNoId) : recorder_.NewEvent();
      recorder_.Record(lane->thread, id);
      event->latest = std::exchange(event->reset_when_recorded, false) ? kNoId : id;
      return Message();
    }
    if (event->latest == kNoId && event->awaited == kNoId && event->waits_for_next_record) {
      event->awaited = recorder_.NewEvent();
      event->awaited_on = recorder_.RankOf(lane->thread);
      ++devices_[event->awaited_on].unrecorded_events;
    }
    if (const EventId id = event->latest != kNoId ? event->latest : event->awaited; id != kNoId) {
      recorder_.Follow(lane->thread, id);
    }
  }
  return Message();
}

Machine::Answer Machine::ElapsedTime(Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(const Event* start, events_.Find(request.Take()));
  HCCLSIM_ASSIGN_OR_RETURN(const Event* end, events_.Find(request.Take()));
  for (const Event* event : {start, end}) {
    if (event->latest == kNoId || !recorder_.Passed(event->latest)) {
      return Invalid("both events must have been recorded; synchronize first");
    }
  }
  return Message{
      static_cast<uint64_t>(recorder_.TimeOf(end->latest) - recorder_.TimeOf(start->latest))};
}

Machine::Answer Machine::CreateNotify(const Session& session) {
  constexpr uint64_t kFirstNumber = 1'000'000'000;  // clear of the builder's, which count from 0
  HCCLSIM_ASSIGN_OR_RETURN(const Rank rank, CurrentRank(session));
  const NotifyId notify =
      recorder_.builder().writer().AddNotify(rank, kFirstNumber + devices_[rank].notifies++);
  Label(Labelled::kNotify, notify, "an ACL notify" + Where("created"));
  return Message{notifies_.Add(notify)};
}

}  // namespace hcclsim::runtime
