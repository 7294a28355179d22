#include "simulator/runtime/client/host_copies.h"

#include <algorithm>
#include <cstring>
#include <mutex>

namespace hcclsim::client {
namespace {

struct HostCopy {
  aclrtStream stream = nullptr;
  uint64_t end = 0;     // the simulator's event
  uint64_t buffer = 0;  // on the device
  char* dst = nullptr;  // null for a copy from the host
  size_t bytes = 0;
};

struct Unfinished {
  std::mutex mutex;
  std::vector<HostCopy> copies;
};

Unfinished& UnfinishedCopies() {
  static auto* const unfinished = new Unfinished;
  return *unfinished;
}

// Waits until no queued copy is still to write these bytes of the host.
Reply AwaitWriters(const char* caller, const char* host, size_t bytes) {
  std::unique_lock lock(UnfinishedCopies().mutex);
  const std::vector<HostCopy> copies = UnfinishedCopies().copies;
  lock.unlock();
  for (const HostCopy& copy : copies) {
    if (copy.dst == nullptr || copy.dst >= host + bytes || host >= copy.dst + copy.bytes) continue;
    if (Reply reply = Synchronize(caller, Verb::kSyncStream, {NumberOf(copy.stream)});
        !reply.ok()) {
      return reply;
    }
  }
  return {};
}

}  // namespace

Reply QueueCopy(const char* caller, void* dst, const void* src, size_t bytes, aclrtStream stream) {
  const bool from_host = ToWire(src) == wire::kHostPointer;
  const bool to_host = ToWire(dst) == wire::kHostPointer;
  if (!from_host && !to_host) {
    return Ask(caller, Verb::kCopyOnStream, {NumberOf(stream), ToWire(dst), ToWire(src), bytes});
  }
  if (dst == nullptr || src == nullptr) return NullArgument(caller);
  if (bytes == 0) return {};
  if (from_host && to_host) {
    Reply reply = Synchronize(caller, Verb::kSyncStream, {NumberOf(stream)});
    if (reply.ok()) std::memmove(dst, src, bytes);
    return reply;
  }
  Reply reply = from_host ? AwaitWriters(caller, static_cast<const char*>(src), bytes) : Reply();
  if (reply.ok()) reply = Ask(caller, Verb::kMallocForHost, {NumberOf(stream), bytes});
  if (!reply.ok()) return reply;
  const uint64_t buffer = reply.message.Take();
  if (from_host) std::memcpy(FromWire(buffer), src, bytes);
  reply = Ask(
      caller, Verb::kCopyOnStream,
      {NumberOf(stream), to_host ? buffer : ToWire(dst), to_host ? ToWire(src) : buffer, bytes});
  if (!reply.ok()) return reply;
  const std::lock_guard lock(UnfinishedCopies().mutex);
  UnfinishedCopies().copies.push_back(
      {stream, reply.message.Take(), buffer, to_host ? static_cast<char*>(dst) : nullptr, bytes});
  return reply;
}

Reply Synchronize(const char* caller, Verb verb, const Message& arguments) {
  Reply reply = Ask(caller, verb, arguments);
  if (!reply.ok()) return reply;
  const std::lock_guard lock(UnfinishedCopies().mutex);
  std::erase_if(UnfinishedCopies().copies, [&](const HostCopy& copy) {
    if (Ask(caller, Verb::kHasPassed, {copy.end}).message.Take() == 0) return false;
    if (copy.dst != nullptr) std::memcpy(copy.dst, FromWire(copy.buffer), copy.bytes);
    Ask(caller, Verb::kFreeForHost, {copy.buffer});
    return true;
  });
  return reply;
}

}  // namespace hcclsim::client
