// Communicators, and the calls that are queued on them.
#include "simulator/runtime/client/comm.h"

#include <hccl/hccl_comm.h>
#include <hccl/hcom.h>
#include <hcclsim/call.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <utility>

#include "simulator/runtime/client/group.h"
#include "simulator/runtime/watch_call.h"

namespace hcclsim::client {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<HcclComm, std::shared_ptr<Comm>> comms;
};

Registry& LiveComms() {
  static auto* const registry = new Registry;
  return *registry;
}

HcclResult Join(const char* caller, const std::string& key, uint32_t ranks, uint32_t rank,
                const HcclCommConfig* given, HcclComm* handle) {
  if (handle == nullptr) return NullArgument(caller).hccl();
  HcclCommConfig config;
  HcclCommConfigInit(&config);
  if (given != nullptr) config = *given;
  if (const std::optional<HcclResult> result = OfferJoinToGroup(
          caller, [=] { return Join(caller, key, ranks, rank, &config, handle); })) {
    return *result;
  }
  Message request{ranks, rank, config.hcclBufferSize, config.hcclDeterministic,
                  config.hcclOpExpansionMode};
  request.PutText(key).PutText(
      {config.hcclCommName, strnlen(config.hcclCommName, COMM_NAME_MAX_LENGTH - 1)});
  const std::string algorithm(config.hcclAlgo, strnlen(config.hcclAlgo, sizeof(config.hcclAlgo)));
  request.PutText(algorithm.empty() ? Variable("HCCL_ALGO") : algorithm);
  for (const char* name : {"HCCL_BUFFSIZE", "HCCL_DETERMINISTIC", "HCCL_OP_EXPANSION_MODE"}) {
    request.PutText(Variable(name));
  }
  Reply reply = Ask(caller, Verb::kJoinComm, request);
  if (!reply.ok()) return reply.hccl();
  const auto comm = std::make_shared<Comm>();
  comm->member = reply.message.Take();
  comm->rank = rank;
  aclrtGetDevice(&comm->device);
  comm->name = reply.message.TakeText();
  comm->algorithm = reply.message.TakeText();
  const auto next = [&] { return static_cast<uint32_t>(reply.message.Take()); };
  comm->mode = static_cast<HcclOpExpansionMode>(next());
  comm->wiring = {next(), {next(), next(), next()}, next()};
  for (uint32_t seats = next(); seats > 0; --seats) comm->seats.push_back(TakeSeat(reply.message));
  *handle = HandleOf(comm->member);
  const std::lock_guard lock(LiveComms().mutex);
  LiveComms().comms[*handle] = comm;
  return HCCL_SUCCESS;
}

const char* NameOf(HcclCMDType op) {
  static const std::map<HcclCMDType, const char*> kNames = {
      {HCCL_CMD_BROADCAST, "HcclBroadcast"},
      {HCCL_CMD_ALLREDUCE, "HcclAllReduce"},
      {HCCL_CMD_REDUCE, "HcclReduce"},
      {HCCL_CMD_SEND, "HcclSend"},
      {HCCL_CMD_RECEIVE, "HcclRecv"},
      {HCCL_CMD_ALLGATHER, "HcclAllGather"},
      {HCCL_CMD_REDUCE_SCATTER, "HcclReduceScatter"},
      {HCCL_CMD_ALLTOALLV, "HcclAlltoAllV"},
      {HCCL_CMD_ALLTOALLVC, "HcclAlltoAllVC"},
      {HCCL_CMD_ALLTOALL, "HcclAlltoAll"},
      {HCCL_CMD_SCATTER, "HcclScatter"},
      {HCCL_CMD_BATCH_SEND_RECV, "HcclBatchSendRecv"},
      {HCCL_CMD_ALLGATHER_V, "HcclAllGatherV"},
      {HCCL_CMD_REDUCE_SCATTER_V, "HcclReduceScatterV"}};
  return kNames.contains(op) ? kNames.at(op) : "an unknown operator";
}

// The operator goes by its function's name without "Hccl".
HcclResult PutCall(Verb verb, const HcclsimCall* call, HcclComm handle, aclrtStream stream) {
  if (call == nullptr) return NullArgument("a call").hccl();
  const std::string name = NameOf(call->op);
  const std::shared_ptr<Comm> comm = FindComm(name, handle);
  if (comm == nullptr) return HCCL_E_PTR;
  if (stream == nullptr) return NullArgument(name).hccl();
  if (verb == Verb::kCall && !CurrentThread().describing) {
    if (const auto result = OfferCallToGroup(name.c_str(), *call, handle, stream)) return *result;
  }
  const uint64_t ranks = comm->ranks();
  const bool blocks = call->op == HCCL_CMD_ALLGATHER_V || call->op == HCCL_CMD_REDUCE_SCATTER_V;
  const bool matrix = call->op == HCCL_CMD_ALLTOALLVC || (verb == Verb::kBeginClaim && !blocks);
  Message request{comm->member, NumberOf(stream), ToWire(call->send), ToWire(call->recv),
                  call->count,  call->type,       call->reduce,       call->root};
  request.PutText(name.substr(4))
      .PutList(call->counts, matrix ? ranks * ranks : ranks)
      .PutList(call->offsets, ranks);
  request.PutList(call->recv_counts, ranks).PutList(call->recv_offsets, ranks);
  std::vector<uint64_t> items;
  for (uint64_t index = 0; call->items != nullptr && index < call->count; ++index) {
    const HcclSendRecvItem& item = call->items[index];
    items.insert(items.end(),
                 {item.sendRecvType, ToWire(item.buf), item.count, item.dataType, item.remoteRank});
  }
  request.PutList(items.data(), items.size());
  if (!CurrentThread().describing) return Ask(name, verb, request).hccl();
  CurrentThread().public_call = std::move(request);
  return HCCL_SUCCESS;
}

}  // namespace

std::shared_ptr<Comm> FindComm(std::string_view caller, HcclComm handle) {
  const std::lock_guard lock(LiveComms().mutex);
  const auto found = LiveComms().comms.find(handle);
  if (found != LiveComms().comms.end()) return found->second;
  Refuse(caller, Outcome::kBadPointer, "the communicator is null, or has been destroyed");
  return nullptr;
}

bool IsDeviceContext(const void* pointer) {
  const std::lock_guard lock(LiveComms().mutex);
  for (const auto& [handle, comm] : LiveComms().comms) {
    const std::lock_guard own(comm->mutex);
    for (const auto& [key, bytes] : comm->contexts) {
      const bool on_host = key.second == COMM_ENGINE_CPU || key.second == COMM_ENGINE_CPU_TS;
      if (!on_host && NumberOf(pointer) - NumberOf(bytes.data()) <= bytes.size()) return true;
    }
  }
  return false;
}

}  // namespace hcclsim::client

using namespace hcclsim::client;

HcclResult HcclGetRootInfo(HcclRootInfo* info) {
  static std::atomic<unsigned> made = 0;
  if (info == nullptr) return NullArgument(__func__).hccl();
  *info = {};
  snprintf(info->internal, sizeof(info->internal), "hcclsim %d %u", getpid(), made++);
  return HCCL_SUCCESS;
}

HcclResult HcclCommInitRootInfoConfig(uint32_t ranks, const HcclRootInfo* info, uint32_t rank,
                                      const HcclCommConfig* config, HcclComm* comm) {
  if (info == nullptr) return NullArgument(__func__).hccl();
  const std::string key(info->internal, strnlen(info->internal, sizeof(info->internal)));
  if (!key.starts_with("hcclsim ")) {
    return Refuse(__func__, Outcome::kBadArgument,
                  "the root info did not come from HcclGetRootInfo")
        .hccl();
  }
  return Join("HcclCommInitRootInfo", key, ranks, rank, config, comm);
}

HcclResult HcclCommInitRootInfo(uint32_t ranks, const HcclRootInfo* info, uint32_t rank,
                                HcclComm* comm) {
  return HcclCommInitRootInfoConfig(ranks, info, rank, nullptr, comm);
}

HcclResult HcclCommInitClusterInfoConfig(const char* rank_table, uint32_t rank,
                                         HcclCommConfig* config, HcclComm* comm) {
  if (rank_table == nullptr) return NullArgument(__func__).hccl();
  Reply reply = Ask(__func__, Verb::kCountTableRanks, Message().PutText(RealPath(rank_table)));
  return reply.ok() ? Join("HcclCommInitClusterInfo", RealPath(rank_table),
                           static_cast<uint32_t>(reply.message.Take()), rank, config, comm)
                    : reply.hccl();
}

HcclResult HcclCommInitClusterInfo(const char* rank_table, uint32_t rank, HcclComm* comm) {
  return HcclCommInitClusterInfoConfig(rank_table, rank, nullptr, comm);
}

HcclResult HcclCommInitAll(uint32_t ranks, int32_t* devices, HcclComm* comms) {
  if (devices == nullptr || comms == nullptr) return NullArgument(__func__).hccl();
  HcclRootInfo info;
  HcclGetRootInfo(&info);
  std::atomic<HcclResult> result = HCCL_SUCCESS;
  std::vector<std::jthread> joiners;
  joiners.reserve(ranks);
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    joiners.emplace_back([&, rank] {
      const HcclResult joined = aclrtSetDevice(devices[rank]) == ACL_SUCCESS
                                    ? HcclCommInitRootInfo(ranks, &info, rank, &comms[rank])
                                    : HCCL_E_PARA;
      if (joined != HCCL_SUCCESS) result = joined;
    });
  }
  joiners.clear();
  return result;
}

HcclResult HcclCommDestroy(HcclComm comm) {
  if (FindComm(__func__, comm) == nullptr) return HCCL_E_PTR;
  const HcclResult result = Ask(__func__, Verb::kLeaveComm, {NumberOf(comm)}).hccl();
  const std::lock_guard lock(LiveComms().mutex);
  LiveComms().comms.erase(comm);
  return result;
}

HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank) {
  const auto found = FindComm(__func__, comm);
  if (found == nullptr || rank == nullptr) return HCCL_E_PTR;
  *rank = found->rank;
  return HCCL_SUCCESS;
}

HcclResult HcclGetRankSize(HcclComm comm, uint32_t* ranks) {
  const auto found = FindComm(__func__, comm);
  if (found == nullptr || ranks == nullptr) return HCCL_E_PTR;
  *ranks = found->ranks();
  return HCCL_SUCCESS;
}

HcclResult HcclGetCommName(HcclComm comm, char* name) {
  const auto found = FindComm(__func__, comm);
  if (found == nullptr || name == nullptr) return HCCL_E_PTR;
  strcpy_s(name, COMM_NAME_MAX_LENGTH, found->name.c_str());
  return HCCL_SUCCESS;
}

// The ranks of one process share a name, so the current device tells them apart.
HcclResult HcomGetCommHandleByGroup(const char* group, HcclComm* comm) {
  if (group == nullptr || comm == nullptr) return NullArgument(__func__).hccl();
  int32_t device = 0;
  if (aclrtGetDevice(&device) != ACL_SUCCESS) return HCCL_E_RUNTIME;
  const std::lock_guard lock(LiveComms().mutex);
  for (const auto& [handle, live] : LiveComms().comms) {
    if (live->name != group || live->device != device) continue;
    *comm = handle;
    return HCCL_SUCCESS;
  }
  return HCCL_E_NOT_FOUND;
}

uint32_t HcclGetCommConfigCapability() { return HCCL_COMM_CONFIG_OP_EXPANSION_MODE + 1; }

HcclResult HcclConfigGetInfo(HcclComm comm, HcclConfigType type, uint32_t bytes, void* info) {
  return WithComm(__func__, comm, {info != nullptr}, [&, caller = __func__](const Comm& found) {
    const bool is_mode = type == HCCL_CONFIG_TYPE_OP_EXPANSION_MODE;
    // HCCL asks for settings that this release lacks, and expects this answer.
    if (!is_mode && type != HCCL_CONFIG_TYPE_HCCL_ALGO) return HCCL_E_NOT_SUPPORT;
    const size_t needed = is_mode ? sizeof(found.mode) : found.algorithm.size() + 1;
    if (bytes < needed) {
      return Refuse(caller, Outcome::kBadArgument,
                    "the length is " + std::to_string(bytes) + "; use " + std::to_string(needed))
          .hccl();
    }
    memcpy(info, is_mode ? static_cast<const void*>(&found.mode) : found.algorithm.c_str(), needed);
    return HCCL_SUCCESS;
  });
}

HcclResult HcclCommSymWinGet(HcclComm comm, void*, size_t, HcclCommSymWindow*, size_t*) {
  return FindComm(__func__, comm) == nullptr ? HCCL_E_PTR : HCCL_E_NOT_FOUND;
}

HcclResult HcclsimQueueCall(const HcclsimCall* call, HcclComm comm, aclrtStream stream) {
  return PutCall(Verb::kCall, call, comm, stream);
}

HcclResult HcclsimBeginClaim(const HcclsimCall* call, HcclComm comm, aclrtStream stream) {
  return PutCall(Verb::kBeginClaim, call, comm, stream);
}

HcclResult HcclsimEndClaim(HcclComm comm, aclrtStream stream) {
  return Ask(__func__, Verb::kEndClaim, {NumberOf(comm), NumberOf(stream)}).hccl();
}

HcclResult HcclsimWatchCall(const HcclsimWatchedCall* call) {
  ThreadState& thread = CurrentThread();
  if (thread.in_public_call) return call->invoke(call->served_by, call->arguments);
  thread.in_public_call = thread.describing = true;
  call->invoke(call->built_in, call->arguments);
  thread.describing = false;
  const HcclResult result = call->invoke(call->served_by, call->arguments);
  // A library that queued nothing and reported success must still have given the result.
  if (const std::optional<Message> unclaimed = std::exchange(thread.public_call, std::nullopt);
      unclaimed && result == HCCL_SUCCESS) {
    thread.claimed = Ask("proving a call", Verb::kBeginPublicCall, *unclaimed).ok();
  }
  if (std::exchange(thread.claimed, false)) HcclsimEndClaim(call->comm, call->stream);
  thread.in_public_call = false;
  return result;
}
