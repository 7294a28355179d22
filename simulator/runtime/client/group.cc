#include "simulator/runtime/client/group.h"

#include <atomic>
#include <span>
#include <thread>
#include <utility>

#include "simulator/runtime/client/comm.h"

using namespace hcclsim::client;

namespace {

enum class Content : uint8_t { kNothing, kJoins, kCollectives, kTransfers };

struct Transfers {
  std::vector<HcclSendRecvItem> items;
  std::vector<aclrtStream> streams;  // the first runs them all
};

struct Group {
  uint32_t depth = 0;
  Content content = Content::kNothing;
  std::vector<std::pair<int32_t, std::function<HcclResult()>>> joins;  // each with its device
  std::map<HcclComm, Transfers> transfers;
};

thread_local Group group;

HcclResult Admit(const char* caller, Content content) {
  if (group.content == Content::kNothing) group.content = content;
  if (group.content == content) return HCCL_SUCCESS;
  return Refuse(caller, Outcome::kBadArgument,
                "a group holds one kind of call: those that make communicators, collectives, or "
                "sends and receives")
      .hccl();
}

bool Follow(aclrtStream stream, aclrtStream other) {
  aclrtEvent event = nullptr;
  return aclrtCreateEvent(&event) == ACL_SUCCESS && aclrtRecordEvent(event, other) == ACL_SUCCESS &&
         aclrtStreamWaitEvent(stream, event) == ACL_SUCCESS &&
         aclrtDestroyEvent(event) == ACL_SUCCESS;
}

uint64_t BytesOf(const HcclSendRecvItem& item) {
  constexpr std::array<uint64_t, 13> kSizes = {1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2, 16};
  return item.count * (item.dataType < kSizes.size() ? kSizes[item.dataType] : 1);
}

// The n-th send of a rank to itself is a copy into its n-th receive from itself.
HcclResult CopyOwnTransfers(uint32_t rank, Transfers& transfers) {
  std::array<std::vector<HcclSendRecvItem>, 2> own;
  std::erase_if(transfers.items, [&](const HcclSendRecvItem& item) {
    if (item.remoteRank == rank) own[item.sendRecvType == HCCL_RECV ? 1 : 0].push_back(item);
    return item.remoteRank == rank;
  });
  const auto& [sends, receives] = own;
  if (!std::ranges::equal(sends, receives, {}, BytesOf, BytesOf)) {
    return Refuse("HcclGroupEnd", Outcome::kBadArgument,
                  "what the rank sends to itself differs from what it receives from itself")
        .hccl();
  }
  for (size_t index = 0; index < sends.size(); ++index) {
    const uint64_t bytes = BytesOf(sends[index]);
    if (aclrtMemcpyAsync(receives[index].buf, bytes, sends[index].buf, bytes,
                         ACL_MEMCPY_DEVICE_TO_DEVICE, transfers.streams[0]) != ACL_SUCCESS) {
      return HCCL_E_PTR;
    }
  }
  return HCCL_SUCCESS;
}

HcclResult QueueAsBatch(HcclComm comm, Transfers& transfers) {
  uint32_t rank = 0;
  HcclResult result = HcclGetRankId(comm, &rank);
  aclrtStream first = transfers.streams[0];
  const auto others = std::span(transfers.streams).subspan(1);
  for (aclrtStream other : others) result = Follow(first, other) ? result : HCCL_E_RUNTIME;
  if (result == HCCL_SUCCESS) result = CopyOwnTransfers(rank, transfers);
  if (result == HCCL_SUCCESS && !transfers.items.empty()) {
    const HcclsimCall batch{.op = HCCL_CMD_BATCH_SEND_RECV,
                            .count = transfers.items.size(),
                            .items = transfers.items.data()};
    result = HcclsimQueueCall(&batch, comm, first);
  }
  for (aclrtStream other : others) result = Follow(other, first) ? result : HCCL_E_RUNTIME;
  return result;
}

}  // namespace

namespace hcclsim::client {

std::optional<HcclResult> OfferJoinToGroup(const char* caller, std::function<HcclResult()> join) {
  if (group.depth == 0) return std::nullopt;
  int32_t device = 0;
  if (aclrtGetDevice(&device) != ACL_SUCCESS) return HCCL_E_RUNTIME;
  const HcclResult result = Admit(caller, Content::kJoins);
  if (result == HCCL_SUCCESS) group.joins.emplace_back(device, std::move(join));
  return result;
}

// A collective does not block its host, so it needs no keeping.
std::optional<HcclResult> OfferCallToGroup(const char* caller, const HcclsimCall& call,
                                           HcclComm comm, aclrtStream stream) {
  if (group.depth == 0) return std::nullopt;
  const bool transfer = call.op == HCCL_CMD_SEND || call.op == HCCL_CMD_RECEIVE;
  if (call.op == HCCL_CMD_BATCH_SEND_RECV ||
      (!transfer && Connect()->soc_name.starts_with("Ascend950"))) {
    return Refuse(caller, Outcome::kNotSupported,
                  "HCCL allows no batch in a group, and on the 950 no collective")
        .hccl();
  }
  const HcclResult result = Admit(caller, transfer ? Content::kTransfers : Content::kCollectives);
  if (result != HCCL_SUCCESS) return result;
  if (!transfer) return std::nullopt;
  if (call.items == nullptr) return NullArgument(caller).hccl();
  Transfers& transfers = group.transfers[comm];
  transfers.items.push_back(*call.items);
  if (std::ranges::count(transfers.streams, stream) == 0) transfers.streams.push_back(stream);
  // The batch is proved as the built-in operator that it is.
  CurrentThread().public_call.reset();
  return HCCL_SUCCESS;
}

}  // namespace hcclsim::client

HcclResult HcclGroupStart() {
  ++group.depth;
  return HCCL_SUCCESS;
}

HcclResult HcclGroupEnd() {
  if (group.depth == 0) return Refuse(__func__, Outcome::kBadArgument, "no group is open").hccl();
  if (--group.depth > 0) return HCCL_SUCCESS;
  Group ended = std::exchange(group, {});
  std::atomic<HcclResult> failure = HCCL_SUCCESS;
  const auto note = [&](HcclResult result) {
    if (result != HCCL_SUCCESS) failure = result;
  };
  // Each join blocks until all have come.
  std::vector<std::jthread> joiners;
  joiners.reserve(ended.joins.size());
  for (const auto& join : ended.joins) {
    joiners.emplace_back(
        [&] { note(aclrtSetDevice(join.first) == ACL_SUCCESS ? join.second() : HCCL_E_PARA); });
  }
  joiners.clear();
  for (auto& [comm, transfers] : ended.transfers) note(QueueAsBatch(comm, transfers));
  return failure;
}
