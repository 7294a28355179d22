// What a custom operator asks for on the host: threads, channels and contexts.
#include <hccl/hccl_res_expt.h>

#include <algorithm>
#include <span>

#include "simulator/runtime/client/comm.h"

using namespace hcclsim::client;

namespace {

// Asks for `count` handles.
HcclResult Acquire(const char* caller, Verb verb, const Message& request, uint32_t count,
                   uint64_t* handles) {
  if (handles == nullptr) return NullArgument(caller).hccl();
  Reply reply = Ask(caller, verb, request);
  for (uint32_t index = 0; reply.ok() && index < count; ++index) {
    handles[index] = reply.message.Take();
  }
  return reply.hccl();
}

HcclResult StagingBuffer(const char* caller, HcclComm comm, ChannelHandle channel, void** buffer,
                         uint64_t* bytes) {
  if (buffer == nullptr || bytes == nullptr) return NullArgument(caller).hccl();
  Reply reply = Ask(caller, Verb::kStagingBuffer, {NumberOf(comm), channel});
  if (!reply.ok()) return reply.hccl();
  *buffer = FromWire(reply.message.Take());
  *bytes = reply.message.Take();
  return HCCL_SUCCESS;
}

// Whether a channel takes the switched layer. Empty if its endpoints lie on different layers.
std::optional<bool> IsOverSwitch(const Comm& comm, const HcclChannelDesc& desc) {
  const std::optional<uint32_t> local = LayerOfEndpoint(comm, comm.rank, desc.localEndpoint);
  const std::optional<uint32_t> remote =
      LayerOfEndpoint(comm, desc.remoteRank, desc.remoteEndpoint);
  if (local && remote && local != remote) return std::nullopt;
  return local.value_or(remote.value_or(0)) > 0 || desc.channelProtocol == COMM_PROTOCOL_HCCS_ONLY;
}

}  // namespace

HcclResult HcclThreadAcquire(HcclComm comm, CommEngine engine, uint32_t count,
                             uint32_t notifies_each, ThreadHandle* threads) {
  return Acquire(__func__, Verb::kAcquireThreads,
                 {NumberOf(comm), static_cast<uint64_t>(engine), count, notifies_each}, count,
                 threads);
}

HcclResult HcclThreadAcquireWithStream(HcclComm comm, CommEngine, aclrtStream stream,
                                       uint32_t notifies, ThreadHandle* thread) {
  return Acquire(__func__, Verb::kStreamAsThread, {NumberOf(comm), NumberOf(stream), notifies}, 1,
                 thread);
}

// Here every engine can use every handle.
HcclResult HcclThreadExportToCommEngine(HcclComm comm, uint32_t count, const ThreadHandle* threads,
                                        CommEngine, ThreadHandle* exported) {
  constexpr uint32_t kMostThreads = 40;
  if (count == 0 || count > kMostThreads) {
    return Refuse(__func__, Outcome::kBadArgument, "it takes 1 to 40 threads").hccl();
  }
  return WithComm(__func__, comm, {threads != nullptr, exported != nullptr}, [&](Comm&) {
    std::copy_n(threads, count, exported);
    return HCCL_SUCCESS;
  });
}

HcclResult HcclChannelAcquire(HcclComm comm, CommEngine engine, const HcclChannelDesc* descs,
                              uint32_t count, ChannelHandle* channels) {
  if (descs == nullptr) return NullArgument(__func__).hccl();
  const std::shared_ptr<Comm> found = FindComm(__func__, comm);
  if (found == nullptr) return HCCL_E_PTR;
  std::vector<uint64_t> words;
  for (const HcclChannelDesc& desc : std::span(descs, count)) {
    const std::optional<bool> over_switch = IsOverSwitch(*found, desc);
    if (!over_switch) {
      return Refuse(__func__, Outcome::kBadArgument,
                    "the endpoints of the channel to rank " + std::to_string(desc.remoteRank) +
                        " are on different layers; take both from one link")
          .hccl();
    }
    words.insert(words.end(), {desc.remoteRank, static_cast<uint64_t>(desc.channelProtocol),
                               *over_switch, desc.notifyNum});
  }
  Message request{NumberOf(comm), static_cast<uint64_t>(engine)};
  request.PutList(words.data(), words.size());
  return Acquire(__func__, Verb::kAcquireChannels, request, count, channels);
}

HcclResult HcclGetHcclBuffer(HcclComm comm, void** buffer, uint64_t* bytes) {
  return StagingBuffer(__func__, comm, 0, buffer, bytes);
}

HcclResult HcclChannelGetHcclBuffer(HcclComm comm, ChannelHandle channel, void** buffer,
                                    uint64_t* bytes) {
  return channel == 0 ? NullArgument(__func__).hccl()
                      : StagingBuffer(__func__, comm, channel, buffer, bytes);
}

HcclResult HcclEngineCtxCreate(HcclComm comm, const char* tag, CommEngine engine, uint64_t bytes,
                               void** context) {
  constexpr size_t kLongestTag = 255;
  constexpr uint64_t kMostBytes = uint64_t{1} << 30;
  return WithComm(
      __func__, comm, {tag != nullptr, context != nullptr}, [&, caller = __func__](Comm& found) {
        if (bytes == 0 || bytes > kMostBytes || strlen(tag) > kLongestTag ||
            found.contexts.contains({tag, engine})) {
          return Refuse(caller, Outcome::kBadArgument,
                        "it takes 1 byte to 1 GiB, and a new tag of at most 255 characters")
              .hccl();
        }
        *context = found.contexts.try_emplace({tag, engine}, bytes).first->second.data();
        return HCCL_SUCCESS;
      });
}

HcclResult HcclEngineCtxGet(HcclComm comm, const char* tag, CommEngine engine, void** context,
                            uint64_t* bytes) {
  return WithComm(__func__, comm, {tag != nullptr, context != nullptr, bytes != nullptr},
                  [&](Comm& found) {
                    const auto block = found.contexts.find({tag, engine});
                    if (block == found.contexts.end()) return HCCL_E_NOT_FOUND;
                    *context = block->second.data();
                    *bytes = block->second.size();
                    return HCCL_SUCCESS;
                  });
}

HcclResult HcclEngineCtxCopy(HcclComm comm, CommEngine engine, const char* tag, const void* src,
                             uint64_t bytes, uint64_t offset) {
  void* context = nullptr;
  uint64_t size = 0;
  if (const HcclResult result = HcclEngineCtxGet(comm, tag, engine, &context, &size);
      result != HCCL_SUCCESS) {
    return result;
  }
  if (offset > size ||
      memcpy_s(static_cast<char*>(context) + offset, size - offset, src, bytes) != EOK) {
    return Refuse(__func__, Outcome::kBadArgument,
                  "the source is null, or the copy leaves the context")
        .hccl();
  }
  return HCCL_SUCCESS;
}

HcclResult HcclEngineCtxDestroy(HcclComm comm, const char* tag, CommEngine engine) {
  return WithComm(__func__, comm, {tag != nullptr}, [&](Comm& found) {
    return found.contexts.erase({tag, engine}) > 0 ? HCCL_SUCCESS : HCCL_E_NOT_FOUND;
  });
}
