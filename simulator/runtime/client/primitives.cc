// The Hcomm primitives.
#include <hcomm/hcomm_primitives_expt.h>

#include <set>

#include "simulator/runtime/client/link.h"

using namespace hcclsim::client;

namespace {

constexpr uint64_t kPlainCopy = hcclsim::wire::kUnset;
enum Direction : uint8_t { kWrites, kReads };

int32_t Move(const char* caller, ThreadHandle thread, ChannelHandle channel, Direction direction,
             void* dst, const void* src, uint64_t count, uint64_t type = kPlainCopy,
             uint64_t op = 0) {
  return Ask(caller, Verb::kMove,
             {thread, channel, direction, ToWire(dst), ToWire(src), count, type, op})
      .hccl();
}

// A null channel would mean a local move.
ChannelHandle Remote(ChannelHandle channel) { return channel == 0 ? UINT64_MAX : channel; }

int32_t Transfer(ThreadHandle thread, ChannelHandle channel,
                 const HcommBatchTransferDesc& transfer) {
  const auto* write = &transfer.transferInfo.write;
  const auto* reduce = &transfer.transferInfo.reduce;
  const auto& info = transfer.transferInfo;
  switch (transfer.transType) {
    case HCOMM_TRANSFER_TYPE_WRITE:
      return HcommWriteOnThread(thread, channel, write->dst, write->src, write->len);
    case HCOMM_TRANSFER_TYPE_READ:
      return HcommReadOnThread(thread, channel, info.read.dst, info.read.src, info.read.len);
    case HCOMM_TRANSFER_TYPE_WRITE_REDUCE:
      return HcommWriteReduceOnThread(thread, channel, reduce->dst, reduce->src, reduce->count,
                                      reduce->dataType, reduce->reduceOp);
    case HCOMM_TRANSFER_TYPE_READ_REDUCE:
      return HcommReadReduceOnThread(thread, channel, reduce->dst, reduce->src, reduce->count,
                                     reduce->dataType, reduce->reduceOp);
    case HCOMM_TRANSFER_TYPE_WRITE_WITH_NOTIFY: {
      const auto& both = info.writeWithNotify;
      return HcommWriteWithNotifyOnThread(thread, channel, both.dst, both.src, both.len,
                                          both.notifyIdx);
    }
    case HCOMM_TRANSFER_TYPE_WRITE_REDUCE_WITH_NOTIFY: {
      const auto& both = info.writeReduceWithNotify;
      return HcommWriteReduceWithNotifyOnThread(thread, channel, both.dst, both.src, both.count,
                                                both.dataType, both.reduceOp, both.notifyIdx);
    }
    case HCOMM_TRANSFER_TYPE_NOTIFY_RECORD:
      return HcommChannelNotifyRecordOnThread(thread, channel, info.notifyRecord.notifyIdx);
  }
  return Refuse("HcommBatchTransferOnThread", Outcome::kBadArgument, "transType is not 0 to 6")
      .hccl();
}

// A kernel runs on the thread that launches it, and locks a communicator for its own device only.
std::set<std::string>& LockedComms() {
  thread_local std::set<std::string> names;
  return names;
}

}  // namespace

int32_t HcommLocalCopyOnThread(ThreadHandle thread, void* dst, const void* src, uint64_t bytes) {
  return Move(__func__, thread, 0, kWrites, dst, src, bytes);
}

int32_t HcommLocalReduceOnThread(ThreadHandle thread, void* dst, const void* src, uint64_t count,
                                 HcommDataType type, HcommReduceOp op) {
  return Move(__func__, thread, 0, kWrites, dst, src, count, type, op);
}

int32_t HcommThreadNotifyRecordOnThread(ThreadHandle thread, ThreadHandle target, uint32_t index) {
  return (target == 0 ? NullArgument(__func__)
                      : Ask(__func__, Verb::kSignalThread, {thread, target, index}))
      .hccl();
}

int32_t HcommThreadNotifyWaitOnThread(ThreadHandle thread, uint32_t index, uint32_t) {
  return Ask(__func__, Verb::kSignalThread, {thread, 0, index}).hccl();
}

int32_t HcommThreadNotifyWaitOnThreadWithDefaultTimeout(ThreadHandle thread, uint32_t index) {
  return Ask(__func__, Verb::kSignalThread, {thread, 0, index}).hccl();
}

int32_t HcommAclrtNotifyRecordOnThread(ThreadHandle thread, uint64_t notify) {
  return (thread == 0 ? NullArgument(__func__)
                      : Ask(__func__, Verb::kSignalNotify, {thread, notify, false}))
      .hccl();
}

int32_t HcommAclrtNotifyWaitOnThread(ThreadHandle thread, uint64_t notify, uint32_t) {
  return (thread == 0 ? NullArgument(__func__)
                      : Ask(__func__, Verb::kSignalNotify, {thread, notify, true}))
      .hccl();
}

int32_t HcommWriteOnThread(ThreadHandle thread, ChannelHandle channel, void* dst, const void* src,
                           uint64_t bytes) {
  return Move(__func__, thread, Remote(channel), kWrites, dst, src, bytes);
}

int32_t HcommReadOnThread(ThreadHandle thread, ChannelHandle channel, void* dst, const void* src,
                          uint64_t bytes) {
  return Move(__func__, thread, Remote(channel), kReads, dst, src, bytes);
}

int32_t HcommWriteReduceOnThread(ThreadHandle thread, ChannelHandle channel, void* dst,
                                 const void* src, uint64_t count, HcommDataType type,
                                 HcommReduceOp op) {
  return Move(__func__, thread, Remote(channel), kWrites, dst, src, count, type, op);
}

int32_t HcommReadReduceOnThread(ThreadHandle thread, ChannelHandle channel, void* dst,
                                const void* src, uint64_t count, HcommDataType type,
                                HcommReduceOp op) {
  return Move(__func__, thread, Remote(channel), kReads, dst, src, count, type, op);
}

int32_t HcommWriteWithNotifyOnThread(ThreadHandle thread, ChannelHandle channel, void* dst,
                                     const void* src, uint64_t bytes, uint32_t remote_index) {
  const int32_t result = HcommWriteOnThread(thread, channel, dst, src, bytes);
  return result != 0 ? result : HcommChannelNotifyRecordOnThread(thread, channel, remote_index);
}

int32_t HcommWriteReduceWithNotifyOnThread(ThreadHandle thread, ChannelHandle channel, void* dst,
                                           const void* src, uint64_t count, HcommDataType type,
                                           HcommReduceOp op, uint32_t remote_index) {
  const int32_t result = HcommWriteReduceOnThread(thread, channel, dst, src, count, type, op);
  return result != 0 ? result : HcommChannelNotifyRecordOnThread(thread, channel, remote_index);
}

int32_t HcommBatchTransferOnThread(ThreadHandle thread, ChannelHandle channel,
                                   const HcommBatchTransferDesc* transfers, uint32_t count) {
  if (transfers == nullptr) return NullArgument(__func__).hccl();
  int32_t result = 0;
  for (uint32_t index = 0; index < count && result == 0; ++index) {
    result = Transfer(thread, channel, transfers[index]);
  }
  return result;
}

int32_t HcommChannelNotifyRecordOnThread(ThreadHandle thread, ChannelHandle channel,
                                         uint32_t remote_index) {
  return Ask(__func__, Verb::kSignalChannel, {thread, channel, false, remote_index}).hccl();
}

int32_t HcommChannelNotifyWaitOnThread(ThreadHandle thread, ChannelHandle channel,
                                       uint32_t local_index, uint32_t) {
  return Ask(__func__, Verb::kSignalChannel, {thread, channel, true, local_index}).hccl();
}

int32_t HcommChannelFenceOnThread(ThreadHandle thread, ChannelHandle channel) {
  return Ask(__func__, Verb::kFenceChannel, {thread, channel}).hccl();
}

int32_t HcommChannelDrainOnThread(ThreadHandle thread, ChannelHandle channel) {
  return Ask(__func__, Verb::kDrainChannel, {thread, channel}).hccl();
}

int32_t HcommThreadJoin(ThreadHandle thread, uint32_t) {
  return Ask(__func__, Verb::kJoinThread, {thread}).hccl();
}

HcommResult HcommChannelGetNotifyNum(ChannelHandle channel, uint32_t* notifies) {
  if (notifies == nullptr) return NullArgument(__func__).hccl();
  Reply reply = Ask(__func__, Verb::kChannelNotifies, {channel});
  if (reply.ok()) *notifies = static_cast<uint32_t>(reply.message.Take());
  return reply.hccl();
}

// A kernel's tasks are submitted when it joins a thread or returns, which is when it can tell.
int32_t HcommBatchModeStart(const char*) { return HCCL_SUCCESS; }
int32_t HcommBatchModeEnd(const char*) { return HCCL_SUCCESS; }

int32_t HcommAcquireComm(const char* name) {
  if (name == nullptr) return NullArgument(__func__).hccl();
  return !CurrentThread().in_kernel || LockedComms().insert(name).second
             ? HCCL_SUCCESS
             : Refuse(__func__, Outcome::kBadArgument, "the communicator is already locked").hccl();
}

int32_t HcommReleaseComm(const char* name) {
  if (name == nullptr) return NullArgument(__func__).hccl();
  return !CurrentThread().in_kernel || LockedComms().erase(name) > 0
             ? HCCL_SUCCESS
             : Refuse(__func__, Outcome::kBadArgument, "the communicator is not locked").hccl();
}
