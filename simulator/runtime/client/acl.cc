// ACL's devices, memory, streams, events and notifies.
#include <version/cann_version.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "simulator/runtime/client/host_copies.h"

using namespace hcclsim::client;

namespace {

std::atomic<bool> initialised = false;

aclError Create(const char* caller, Verb verb, const Message& arguments, void** handle) {
  if (handle == nullptr) return NullArgument(caller).acl();
  Reply reply = Ask(caller, verb, arguments);
  if (reply.ok()) {
    *handle =
        verb == Verb::kMalloc ? FromWire(reply.message.Take()) : HandleOf(reply.message.Take());
  }
  return reply.acl();
}

// The host's own read of `src` and write of `dst`, either of which may be device memory.
Reply Access(const char* caller, const void* src, void* dst, size_t dst_bytes, size_t bytes) {
  if (bytes > dst_bytes) {
    return Refuse(caller, Outcome::kBadArgument, "the count is larger than the destination");
  }
  if (dst == nullptr) return NullArgument(caller);
  return Ask(caller, Verb::kHostAccess, {ToWire(src), ToWire(dst), bytes});
}

}  // namespace

aclError aclInit(const char*) {
  if (Connect() == nullptr) return ACL_ERROR_RT_CONTEXT_NULL;
  return initialised.exchange(true) ? ACL_ERROR_REPEAT_INITIALIZE : ACL_SUCCESS;
}

aclError aclFinalize() {
  initialised = false;
  return ACL_SUCCESS;
}

aclError aclsysGetVersionNum(char* package, int32_t* version) {
  if (package == nullptr || version == nullptr) return NullArgument(__func__).acl();
  if (const std::string name = package; name != "hcomm" && name != "hccl" && name != "runtime") {
    return Refuse(__func__, Outcome::kBadArgument,
                  "the package is " + name + "; use hcomm, hccl or runtime")
        .acl();
  }
  *version = CANN_VERSION_NUM;
  return ACL_SUCCESS;
}

aclError aclrtSetDevice(int32_t device) {
  return Ask(__func__, Verb::kSetDevice, {static_cast<uint32_t>(device)}).ok()
             ? ACL_SUCCESS
             : ACL_ERROR_RT_INVALID_DEVICEID;
}

aclError aclrtResetDevice(int32_t device) {
  return Ask(__func__, Verb::kResetDevice, {static_cast<uint32_t>(device)}).ok()
             ? ACL_SUCCESS
             : ACL_ERROR_RT_INVALID_DEVICEID;
}

aclError aclrtGetDevice(int32_t* device) {
  Reply reply = device == nullptr ? NullArgument(__func__) : Ask(__func__, Verb::kGetDevice);
  if (reply.ok()) *device = static_cast<int32_t>(reply.message.Take());
  return reply.acl();
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  if (count == nullptr) return NullArgument(__func__).acl();
  if (Connect() == nullptr) return ACL_ERROR_RT_CONTEXT_NULL;
  *count = Connect()->devices;
  return ACL_SUCCESS;
}

const char* aclrtGetSocName() {
  return Connect() == nullptr ? nullptr : Connect()->soc_name.c_str();
}

aclError aclrtGetDeviceInfo(uint32_t device, aclrtDevAttr attribute, int64_t* value) {
  Reply reply =
      value == nullptr ? NullArgument(__func__) : Ask(__func__, Verb::kDeviceSeat, {device});
  if (!reply.ok()) return reply.acl();
  const Seat seat = TakeSeat(reply.message);
  // In the order of the attributes. The last says that custom operators may run.
  const std::array<uint32_t, 5> values = {seat.device, seat.SuperDeviceId(), seat.server, seat.pod,
                                          1};
  const auto index = static_cast<size_t>(attribute) - ACL_DEV_ATTR_PHY_CHIP_ID;
  if (index >= values.size()) {
    return Refuse(__func__, Outcome::kNotSupported,
                  "the attribute is " + std::to_string(attribute) + "; use 402 to 406")
        .acl();
  }
  *value = values[index];
  return ACL_SUCCESS;
}

aclError aclrtGetDevicesTopo(uint32_t device, uint32_t other, uint64_t* links) {
  Reply reply =
      links == nullptr ? NullArgument(__func__) : Ask(__func__, Verb::kDeviceLink, {device, other});
  if (reply.ok()) *links = reply.message.Take();
  return reply.acl();
}

aclError aclrtGetLogicDevIdByPhyDevId(int32_t physical, int32_t* device) {
  if (device == nullptr) return NullArgument(__func__).acl();
  if (Connect() == nullptr) return ACL_ERROR_RT_CONTEXT_NULL;
  for (uint32_t index = 0; index < Connect()->devices; ++index) {
    if (int64_t own = 0; aclrtGetDeviceInfo(index, ACL_DEV_ATTR_PHY_CHIP_ID, &own) == ACL_SUCCESS &&
                         own == physical) {
      *device = static_cast<int32_t>(index);
      return ACL_SUCCESS;
    }
  }
  Refuse(__func__, Outcome::kBadArgument,
         "the server has no physical device " + std::to_string(physical));
  return ACL_ERROR_RT_INVALID_DEVICEID;
}

aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode) {
  return mode == ACL_RT_OVERFLOW_MODE_INFNAN
             ? ACL_SUCCESS
             : Refuse(__func__, Outcome::kNotSupported,
                      "saturation is not supported; floats overflow to infinity")
                   .acl();
}

aclError aclrtSynchronizeDevice() { return Synchronize(__func__, Verb::kSyncDevice).acl(); }

aclError aclrtMalloc(void** pointer, size_t bytes, aclrtMemMallocPolicy) {
  return Create(__func__, Verb::kMalloc, {bytes}, pointer);
}

aclError aclrtFree(void* pointer) { return Ask(__func__, Verb::kFree, {ToWire(pointer)}).acl(); }

aclError aclrtMallocHost(void** pointer, size_t bytes) {
  if (pointer == nullptr) return NullArgument(__func__).acl();
  *pointer = std::calloc(bytes, 1);
  return *pointer != nullptr ? ACL_SUCCESS : ACL_ERROR_RT_MEMORY_ALLOCATION;
}

aclError aclrtFreeHost(void* pointer) {
  std::free(pointer);
  return ACL_SUCCESS;
}

aclError aclrtMemcpy(void* dst, size_t dst_bytes, const void* src, size_t bytes, aclrtMemcpyKind) {
  if (bytes == 0) return ACL_SUCCESS;
  if (src == nullptr) return NullArgument(__func__).acl();
  const Reply reply = Access(__func__, src, dst, dst_bytes, bytes);
  if (reply.ok()) std::memmove(dst, src, bytes);
  return reply.acl();
}

aclError aclrtMemset(void* dst, size_t dst_bytes, int32_t value, size_t bytes) {
  const Reply reply = Access(__func__, nullptr, dst, dst_bytes, bytes);
  if (reply.ok()) std::memset(dst, value, bytes);
  return reply.acl();
}

aclError aclrtMemcpyAsync(void* dst, size_t dst_bytes, const void* src, size_t bytes,
                          aclrtMemcpyKind, aclrtStream stream) {
  if (bytes > dst_bytes) {
    return Refuse(__func__, Outcome::kBadArgument, "the count is larger than the destination")
        .acl();
  }
  return QueueCopy(__func__, dst, src, bytes, stream).acl();
}

aclError aclrtGetMemInfo(aclrtMemAttr, size_t* free_bytes, size_t* total_bytes) {
  if (free_bytes == nullptr || total_bytes == nullptr) return NullArgument(__func__).acl();
  Reply reply = Ask(__func__, Verb::kMemoryInfo);
  *free_bytes = reply.message.Take();
  *total_bytes = reply.message.Take();
  return reply.acl();
}

aclError aclrtCreateStream(aclrtStream* stream) {
  return Create(__func__, Verb::kCreateStream, {}, stream);
}

aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t, uint32_t) {
  return Create(__func__, Verb::kCreateStream, {}, stream);
}

aclError aclrtStreamGetId(aclrtStream stream, int32_t* id) {
  if (id == nullptr) return NullArgument(__func__).acl();
  *id = static_cast<int32_t>(NumberOf(stream));
  return ACL_SUCCESS;
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return Synchronize(__func__, Verb::kDestroyStream, {NumberOf(stream)}).acl();
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return Synchronize(__func__, Verb::kSyncStream, {NumberOf(stream)}).acl();
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t) {
  return Synchronize(__func__, Verb::kSyncStream, {NumberOf(stream)}).acl();
}

aclError aclmdlRICaptureGetInfo(aclrtStream, aclmdlRICaptureStatus* status, aclmdlRI* model) {
  if (status != nullptr) *status = ACL_MODEL_RI_CAPTURE_STATUS_NONE;
  if (model != nullptr) *model = nullptr;
  return ACL_SUCCESS;
}

aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode) {
  thread_local aclmdlRICaptureMode current = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL;
  if (mode == nullptr) return NullArgument(__func__).acl();
  std::swap(*mode, current);
  return ACL_SUCCESS;
}

// A failure ends the whole run, which is what either mode comes to.
aclError aclrtSetStreamFailureMode(aclrtStream, uint64_t) { return ACL_SUCCESS; }

aclError aclrtCreateEvent(aclrtEvent* event) {
  return Create(__func__, Verb::kCreateEvent, {false}, event);
}

aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t flags) {
  return Create(__func__, Verb::kCreateEvent, {(flags & ACL_EVENT_SYNC) != 0}, event);
}

// Such an event needs no reset, so a wait for it never holds for a later record.
aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t) {
  return Create(__func__, Verb::kCreateEvent, {false}, event);
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  return Ask(__func__, Verb::kDestroyEvent, {NumberOf(event)}).acl();
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  return Ask(__func__, Verb::kRecordEvent, {NumberOf(event), NumberOf(stream)}).acl();
}

aclError aclrtResetEvent(aclrtEvent event, aclrtStream) {
  return Ask(__func__, Verb::kResetEvent, {NumberOf(event)}).acl();
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return Ask(__func__, Verb::kWaitEvent, {NumberOf(event), NumberOf(stream)}).acl();
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return Synchronize(__func__, Verb::kSyncEvent, {NumberOf(event)}).acl();
}

aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end) {
  if (milliseconds == nullptr) return NullArgument(__func__).acl();
  Reply reply = Ask(__func__, Verb::kElapsedTime, {NumberOf(start), NumberOf(end)});
  if (reply.ok()) {
    *milliseconds =
        static_cast<float>(static_cast<double>(static_cast<int64_t>(reply.message.Take())) / 1e9);
  }
  return reply.acl();
}

aclError aclrtCreateNotify(aclrtNotify* notify, uint64_t) {
  return Create(__func__, Verb::kCreateNotify, {}, notify);
}

aclError aclrtGetNotifyId(aclrtNotify notify, uint32_t* id) {
  if (notify == nullptr || id == nullptr) return NullArgument(__func__).acl();
  *id = static_cast<uint32_t>(NumberOf(notify));
  return ACL_SUCCESS;
}

aclError aclrtRecordNotify(aclrtNotify notify, aclrtStream stream) {
  return Ask(__func__, Verb::kSignalNotify, {NumberOf(stream), NumberOf(notify), false}).acl();
}

aclError aclrtWaitAndResetNotify(aclrtNotify notify, aclrtStream stream, uint32_t) {
  return Ask(__func__, Verb::kSignalNotify, {NumberOf(stream), NumberOf(notify), true}).acl();
}
