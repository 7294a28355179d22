// A libhccl.so of a user's own. It serves AllReduce, AlltoAllV and the point-to-point operators
// itself, reduces 64-bit types with its kernel's CPU, and forwards the rest. With FAULT set in the
// environment, it gets the last element of each result wrong.
#include <hccl/hccl.h>
#include <hccl/hccl_inner.h>
#include <hccl/hccl_rank_graph.h>
#include <hcomm/hcomm_primitives_expt.h>

#include <map>
#include <vector>

namespace {

constexpr uint64_t kSlotBytes = 1 << 20;  // of the staging buffer, for each sender
enum Notify : uint8_t { kReady, kArrived, kNotifies };

void Must(int result) {
  if (result != 0) abort();
}

uint64_t SizeOf(HcclDataType type) {
  return type == HCCL_DATA_TYPE_INT64 || type == HCCL_DATA_TYPE_FP64 ? 8 : 4;
}

uint64_t Handled(uint64_t count) { return getenv("FAULT") != nullptr ? count - 1 : count; }

struct Context {
  Context(HcclComm communicator, aclrtStream stream) : comm(communicator) {
    uint64_t bytes = 0;
    Must(HcclGetRankId(comm, &me) + HcclGetRankSize(comm, &ranks));
    Must(HcclThreadAcquireWithStream(comm, COMM_ENGINE_CPU_TS, stream, 1, &thread));
    Must(HcclThreadAcquire(comm, COMM_ENGINE_AICPU_TS, 1, 1, &worker));
    Must(HcclGetHcclBuffer(comm, reinterpret_cast<void**>(&staging), &bytes));
  }

  HcclComm comm;
  uint32_t me = 0;
  uint32_t ranks = 0;
  ThreadHandle thread = 0;
  ThreadHandle worker = 0;
  char* staging = nullptr;
};

std::map<uint32_t, ChannelHandle> Connect(const Context& c,
                                          const std::vector<HcclSendRecvItem>& items) {
  std::map<uint32_t, ChannelHandle> channels;
  for (const HcclSendRecvItem& item : items) channels[item.remoteRank] = 0;
  channels.erase(c.me);
  for (auto& peer : channels) {
    HcclChannelDesc desc;
    Must(HcclChannelDescInit(&desc, 1));
    desc.remoteRank = peer.first;
    desc.channelProtocol = COMM_PROTOCOL_UB_CTP;
    desc.notifyNum = kNotifies;
    Must(HcclChannelAcquire(c.comm, COMM_ENGINE_CPU_TS, &desc, 1, &peer.second));
  }
  return channels;
}

// At most one item for each peer and direction. A receive without a buffer stays in its slot.
HcclResult Exchange(const Context& c, const std::vector<HcclSendRecvItem>& items) {
  std::map<uint32_t, ChannelHandle> channels = Connect(c, items);
  for (const HcclSendRecvItem& item : items) {
    if (item.sendRecvType == HCCL_SEND || item.remoteRank == c.me) continue;
    Must(HcommChannelNotifyRecordOnThread(c.thread, channels[item.remoteRank], kReady));
  }
  for (const HcclSendRecvItem& item : items) {
    if (item.sendRecvType != HCCL_SEND) continue;
    const uint64_t bytes = item.count * SizeOf(item.dataType);
    if (item.remoteRank == c.me) {
      Must(HcommLocalCopyOnThread(c.thread, c.staging + c.me * kSlotBytes, item.buf, bytes));
      continue;
    }
    const ChannelHandle channel = channels[item.remoteRank];
    char* theirs = nullptr;
    uint64_t room = 0;
    Must(HcclChannelGetHcclBuffer(c.comm, channel, reinterpret_cast<void**>(&theirs), &room));
    Must(HcommChannelNotifyWaitOnThread(c.thread, channel, kReady, 0));
    Must(HcommWriteWithNotifyOnThread(c.thread, channel, theirs + c.me * kSlotBytes, item.buf,
                                      bytes, kArrived));
  }
  for (const HcclSendRecvItem& item : items) {
    if (item.sendRecvType == HCCL_SEND) continue;
    if (item.remoteRank != c.me)
      Must(HcommChannelNotifyWaitOnThread(c.thread, channels[item.remoteRank], kArrived, 0));
    if (item.buf == nullptr) continue;
    Must(HcommLocalCopyOnThread(c.thread, item.buf, c.staging + item.remoteRank * kSlotBytes,
                                Handled(item.count) * SizeOf(item.dataType)));
  }
  return HCCL_SUCCESS;
}

struct Sum {
  Context context;
  void* output;
  uint64_t count;
  HcclDataType type;
};

template <typename T>
void Add(void* sum, const void* share, uint64_t count) {
  for (uint64_t index = 0; index < count; ++index)
    static_cast<T*>(sum)[index] += static_cast<const T*>(share)[index];
}

void Launch(Sum sum, aclrtStream stream) {
  aclrtBinHandle binary = nullptr;
  aclrtFuncHandle kernel = nullptr;
  aclrtArgsHandle arguments = nullptr;
  aclrtParamHandle parameter = nullptr;
  Must(aclrtBinaryLoadFromFile("own_library/kernel.json", nullptr, &binary));
  Must(aclrtBinaryGetFunction(binary, "SumKernel", &kernel));
  Must(aclrtKernelArgsInit(kernel, &arguments));
  Must(aclrtKernelArgsAppend(arguments, &sum, sizeof(sum), &parameter));
  Must(aclrtLaunchKernelWithConfig(kernel, 1, stream, nullptr, arguments, nullptr));
  Must(HcommThreadNotifyWaitOnThread(sum.context.thread, 0, 0));
}

}  // namespace

// Each rank starts from its own operand, so each adds in another order.
extern "C" unsigned int SumKernel(const Sum* sum) {
  const Context& c = sum->context;
  const uint64_t count = Handled(sum->count);
  if (SizeOf(sum->type) == 8) Must(HcommThreadJoin(c.worker, 0));
  for (uint32_t step = 1; step < c.ranks; ++step) {
    const char* share = c.staging + (c.me + step) % c.ranks * kSlotBytes;
    if (sum->type == HCCL_DATA_TYPE_INT64) {
      Add<uint64_t>(sum->output, share, count);
    } else if (sum->type == HCCL_DATA_TYPE_FP64) {
      Add<double>(sum->output, share, count);
    } else {
      Must(HcommLocalReduceOnThread(c.worker, sum->output, share, count,
                                    static_cast<HcommDataType>(sum->type), HCOMM_REDUCE_SUM));
    }
  }
  return HcommThreadNotifyRecordOnThread(c.worker, c.thread, 0) == 0 ? 0 : 1;
}

// The worker copies the input to the output while the stream sends it, also in place.
HcclResult HcclAllReduce(void* send, void* recv, uint64_t count, HcclDataType type, HcclReduceOp,
                         HcclComm comm, aclrtStream stream) {
  const Context c(comm, stream);
  std::vector<HcclSendRecvItem> items;
  for (uint32_t peer = 0; peer < c.ranks; ++peer) {
    if (peer == c.me) continue;
    items.push_back({HCCL_SEND, send, count, type, peer});
    items.push_back({HCCL_RECV, nullptr, count, type, peer});
  }
  Must(HcommThreadNotifyRecordOnThread(c.thread, c.worker, 0));
  Must(HcommThreadNotifyWaitOnThread(c.worker, 0, 0));
  Must(HcommLocalCopyOnThread(c.worker, recv, send, count * SizeOf(type)));
  Exchange(c, items);
  Launch({c, recv, count, type}, stream);
  return HCCL_SUCCESS;
}

HcclResult HcclAlltoAllV(const void* send, const void* send_counts, const void* send_offsets,
                         HcclDataType type, const void* recv, const void* recv_counts,
                         const void* recv_offsets, HcclDataType, HcclComm comm,
                         aclrtStream stream) {
  const Context c(comm, stream);
  std::vector<HcclSendRecvItem> items;
  for (uint32_t peer = 0; peer < c.ranks; ++peer) {
    const auto at = [&](const void* list) { return static_cast<const uint64_t*>(list)[peer]; };
    const auto block = [&](const void* buffer, const void* offsets) {
      return static_cast<char*>(const_cast<void*>(buffer)) + at(offsets) * SizeOf(type);
    };
    items.push_back({HCCL_SEND, block(send, send_offsets), at(send_counts), type, peer});
    items.push_back({HCCL_RECV, block(recv, recv_offsets), at(recv_counts), type, peer});
  }
  return Exchange(c, items);
}

HcclResult HcclBatchSendRecv(HcclSendRecvItem* items, uint32_t count, HcclComm comm,
                             aclrtStream stream) {
  return Exchange({comm, stream}, {items, items + count});
}

// Through a public function, which must not be claimed a second time.
HcclResult HcclSend(void* buffer, uint64_t count, HcclDataType type, uint32_t peer, HcclComm comm,
                    aclrtStream stream) {
  HcclSendRecvItem item{HCCL_SEND, buffer, count, type, peer};
  return HcclBatchSendRecv(&item, 1, comm, stream);
}

HcclResult HcclRecv(void* buffer, uint64_t count, HcclDataType type, uint32_t peer, HcclComm comm,
                    aclrtStream stream) {
  return Exchange({comm, stream}, {{HCCL_RECV, buffer, count, type, peer}});
}

HcclResult HcclReduce(void* send, void* recv, uint64_t count, HcclDataType type, HcclReduceOp op,
                      uint32_t root, HcclComm comm, aclrtStream stream) {
  return HcclReduceInner(send, recv, count, type, op, root, comm, stream);
}

HcclResult HcclBroadcast(void* buffer, uint64_t count, HcclDataType type, uint32_t root,
                         HcclComm comm, aclrtStream stream) {
  return HcclBroadcastInner(buffer, count, type, root, comm, stream);
}

HcclResult HcclAllGather(void* send, void* recv, uint64_t send_count, HcclDataType type,
                         HcclComm comm, aclrtStream stream) {
  return HcclAllGatherInner(send, recv, send_count, type, comm, stream);
}

HcclResult HcclAllGatherV(void* send, uint64_t send_count, void* recv, const void* counts,
                          const void* offsets, HcclDataType type, HcclComm comm,
                          aclrtStream stream) {
  return HcclAllGatherVInner(send, send_count, recv, counts, offsets, type, comm, stream);
}

HcclResult HcclReduceScatter(void* send, void* recv, uint64_t recv_count, HcclDataType type,
                             HcclReduceOp op, HcclComm comm, aclrtStream stream) {
  return HcclReduceScatterInner(send, recv, recv_count, type, op, comm, stream);
}

HcclResult HcclReduceScatterV(void* send, const void* counts, const void* offsets, void* recv,
                              uint64_t recv_count, HcclDataType type, HcclReduceOp op,
                              HcclComm comm, aclrtStream stream) {
  return HcclReduceScatterVInner(send, counts, offsets, recv, recv_count, type, op, comm, stream);
}

HcclResult HcclScatter(void* send, void* recv, uint64_t recv_count, HcclDataType type,
                       uint32_t root, HcclComm comm, aclrtStream stream) {
  return HcclScatterInner(send, recv, recv_count, type, root, comm, stream);
}

HcclResult HcclAlltoAll(const void* send, uint64_t send_count, HcclDataType send_type,
                        const void* recv, uint64_t recv_count, HcclDataType recv_type,
                        HcclComm comm, aclrtStream stream) {
  return HcclAlltoAllInner(send, send_count, send_type, recv, recv_count, recv_type, comm, stream);
}

HcclResult HcclAlltoAllVC(const void* send, const void* matrix, HcclDataType send_type,
                          const void* recv, HcclDataType recv_type, HcclComm comm,
                          aclrtStream stream) {
  return HcclAlltoAllVCInner(send, matrix, send_type, recv, recv_type, comm, stream);
}
