// A CANN program for the runtime's tests: `scenarios NAME [RANKS]`, with a thread for each rank.
// A wrong value or return code ends it with "BAD" and the line.
#include <acl/acl_prof.h>
#include <hccl/hccl.h>
#include <hccl/hccl_rank_graph.h>
#include <hccl/hcomm_primitives.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "scenario.h"

namespace {

void EvenOperators(const Rank& r) {
  const auto gathered = [](size_t index) { return Element(index / kCount, index % kCount); };
  r.Yields(__LINE__, r.AllReduce(), kCount, [&](size_t i) { return r.Sum(i); });
  r.Yields(__LINE__, HcclReduce(r.send, r.recv, kCount, kInt, HCCL_REDUCE_MAX, 1, r.comm, r.stream),
           kCount, [&](size_t i) { return r.me == 1 ? Element(r.ranks - 1, i) : 0; });
  r.Yields(__LINE__, HcclAllGather(r.send, r.recv, kCount, kInt, r.comm, r.stream),
           r.ranks * kCount, gathered);
  r.Yields(__LINE__, HcclReduceScatter(r.send, r.recv, kCount, kInt, kSum, r.comm, r.stream),
           kCount, [&](size_t i) { return r.Sum(r.me * kCount + i); });
  r.Yields(__LINE__,
           HcclScatter(r.me == 1 ? r.send : nullptr, r.recv, kCount, kInt, 1, r.comm, r.stream),
           kCount, [&](size_t i) { return Element(1, r.me * kCount + i); });
  r.Yields(__LINE__, HcclAlltoAll(r.send, kCount, kInt, r.recv, kCount, kInt, r.comm, r.stream),
           r.ranks * kCount,
           [&](size_t i) { return Element(i / kCount, r.me * kCount + i % kCount); });
  r.Fill(r.recv);
  r.Yields(__LINE__, HcclBroadcast(r.recv, kCount, kInt, 1, r.comm, r.stream), kCount,
           [](size_t i) { return Element(1, i); });
  OK(aclrtMemcpyAsync(r.recv + r.me * kCount, 4 * kCount, r.send, 4 * kCount,
                      ACL_MEMCPY_DEVICE_TO_DEVICE, r.stream));
  r.Yields(__LINE__, HcclAllGather(r.recv + r.me * kCount, r.recv, kCount, kInt, r.comm, r.stream),
           r.ranks * kCount, gathered);
}

// Rank i's block has i + 1 elements, and blocks start kCount apart.
void UnevenOperators(const Rank& r) {
  std::vector<uint64_t> counts;
  std::vector<uint64_t> offsets;
  std::vector<uint64_t> matrix;
  const std::vector<uint64_t> mine(r.ranks, r.me + 1);
  for (size_t peer = 0; peer < r.ranks; ++peer) {
    counts.push_back(peer + 1);
    offsets.push_back(peer * kCount);
  }
  for (size_t peer = 0; peer < r.ranks; ++peer) {
    matrix.insert(matrix.end(), counts.begin(), counts.end());
  }
  const size_t own = r.me + 1;
  const size_t all = r.ranks * kCount;
  r.Yields(
      __LINE__,
      HcclAllGatherV(r.send, own, r.recv, counts.data(), offsets.data(), kInt, r.comm, r.stream),
      all, [](size_t i) { return i % kCount <= i / kCount ? Element(i / kCount, i % kCount) : 0; });
  r.Yields(__LINE__,
           HcclReduceScatterV(r.send, counts.data(), offsets.data(), r.recv, own, kInt, kSum,
                              r.comm, r.stream),
           own, [&](size_t i) { return r.Sum(r.me * kCount + i); });
  r.Yields(__LINE__,
           HcclAlltoAllV(r.send, counts.data(), offsets.data(), kInt, r.recv, mine.data(),
                         offsets.data(), kInt, r.comm, r.stream),
           all, [&](size_t i) {
             return i % kCount < own ? Element(i / kCount, r.me * kCount + i % kCount) : 0;
           });
  r.Yields(__LINE__, HcclAlltoAllVC(r.send, matrix.data(), kInt, r.recv, kInt, r.comm, r.stream),
           r.ranks * own, [&](size_t i) { return Element(i / own, r.me * own / 2 + i % own); });
}

void PointToPoint(const Rank& r) {
  const uint32_t next = (r.me + 1) % r.ranks;
  const uint32_t previous = (r.me + r.ranks - 1) % r.ranks;
  const HcclResult result = r.me % 2 == 0
                                ? HcclSend(r.send, kCount, kInt, r.me + 1, r.comm, r.stream)
                                : HcclRecv(r.recv, kCount, kInt, r.me - 1, r.comm, r.stream);
  r.Yields(__LINE__, result, kCount,
           [&](size_t i) { return r.me % 2 == 0 ? 0 : Element(r.me - 1, i); });
  std::vector<HcclSendRecvItem> items = {{HCCL_SEND, r.send, kCount, kInt, next},
                                         {HCCL_SEND, r.send, kCount, kInt, previous},
                                         {HCCL_RECV, r.recv, kCount, kInt, previous},
                                         {HCCL_RECV, r.recv + kCount, kCount, kInt, next}};
  r.Yields(__LINE__, HcclBatchSendRecv(items.data(), 4, r.comm, r.stream), 2 * kCount,
           [&](size_t i) { return Element(i < kCount ? previous : next, i % kCount); });
}

// As hccl_test's -t 1: the stream is held by a wait that is queued before its record.
void HeldStream(const Rank& r) {
  aclrtStream other = nullptr;
  std::vector<aclrtEvent> events(3);
  OK(aclrtCreateStream(&other));
  OK(aclrtCreateEventWithFlag(&events[0], ACL_EVENT_SYNC));
  OK(aclrtCreateEvent(&events[1]) + aclrtCreateEvent(&events[2]));
  for (int round = 0; round < 2; ++round) {
    OK(aclrtStreamWaitEvent(r.stream, events[0]) + aclrtResetEvent(events[0], r.stream));
    OK(aclrtRecordEvent(events[1], r.stream));
    for (int call = 0; call < 4; ++call) OK(r.AllReduce());
    OK(aclrtRecordEvent(events[2], r.stream) + aclrtRecordEvent(events[0], other) +
       aclrtSynchronizeStream(r.stream));
    float milliseconds = 0;
    OK(aclrtEventElapsedTime(&milliseconds, events[1], events[2]));
    if (r.me == 0) std::printf("%.2f us\n", milliseconds * 1000);
  }
}

void Queries(const Rank& r) {
  uint32_t* list = nullptr;
  uint32_t count = 0;
  CommLink* links = nullptr;
  EXPECT(HcclRankGraphGetLayers(r.comm, &list, &count) == 0 && count == 2);
  EXPECT(HcclRankGraphGetRanksByLayer(r.comm, 0, &list, &count) == 0 && count == 2 &&
         list[0] == r.me / 2 * 2);
  EXPECT(HcclRankGraphGetInstSizeListByLayer(r.comm, 1, &list, &count) == 0 && count == 1 &&
         list[0] == 4);
  EXPECT(HcclRankGraphGetLinks(r.comm, 0, 0, 2, &links, &count) == 0 && count == 0);
  EXPECT(HcclRankGraphGetLinks(r.comm, 1, 0, 2, &links, &count) == 0 && count == 1 &&
         links->linkAttr.linkProtocol == COMM_PROTOCOL_UB_CTP);
  if (r.me != 0) return;
  void* memory = nullptr;
  uint64_t bytes = 0;
  ThreadHandle thread = 0;
  OK(HcclGetHcclBuffer(r.comm, &memory, &bytes));
  std::printf("staging %d MB\n", static_cast<int>(bytes >> 20));
  EXPECT(HcclEngineCtxGet(r.comm, "x", COMM_ENGINE_AICPU, &memory, &bytes) == HCCL_E_NOT_FOUND);
  EXPECT(HcclThreadAcquire(r.comm, COMM_ENGINE_AIV, 1, 1, &thread) == HCCL_E_NOT_SUPPORT);
  EXPECT(HcclThreadAcquire(r.comm, COMM_ENGINE_AICPU_TS, 1, 1, &thread) == 0 &&
         HcommThreadNotifyWaitOnThread(thread, 1, 0) == HCCL_E_PARA);
  EXPECT(HcclAllReduce(nullptr, r.recv, 1, kInt, kSum, r.comm, r.stream) == HCCL_E_PTR);
  EXPECT(HcclBroadcast(r.recv, 1, kInt, 4, r.comm, r.stream) == HCCL_E_PARA);
  EXPECT(aclrtMalloc(&memory, size_t{65} << 30, ACL_MEM_MALLOC_HUGE_FIRST) ==
         ACL_ERROR_RT_MEMORY_ALLOCATION);
  OK(aclrtMalloc(&memory, size_t{60} << 30,
                 ACL_MEM_MALLOC_HUGE_FIRST));  // far more than the host has
  EXPECT(aclmdlRICaptureBegin(r.stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL) != 0 &&
         aclprofInit("x", 1) != 0);
}

// Two ranks use each kind of transfer once on the other's staging buffer, one by one or as a batch.
// Every slot starts with the rank's own data; 1 to 3 get the peer's, and 4 to 7 the sum.
void Primitives(const Rank& r, bool batched) {
  constexpr size_t kBytes = 4 * kCount;
  constexpr size_t kSlots = 8;
  constexpr HcommDataType kType = HCOMM_DATA_TYPE_INT32;
  constexpr HcommReduceOp kAdd = HCOMM_REDUCE_SUM;
  const uint32_t peer = 1 - r.me;
  HcclChannelDesc wanted;
  OK(HcclChannelDescInit(&wanted, 1));
  CommLink* links = nullptr;
  uint32_t link_count = 0;
  uint32_t* layers = nullptr;
  uint32_t layer_count = 0;
  OK(HcclRankGraphGetLayers(r.comm, &layers, &layer_count));
  OK(HcclRankGraphGetLinks(r.comm, layer_count - 1, r.me, peer, &links, &link_count));
  wanted.remoteRank = peer;
  wanted.channelProtocol = links->linkAttr.linkProtocol;
  wanted.notifyNum = 4;
  ThreadHandle thread = 0;
  ChannelHandle channel = 0;
  void* buffers[2] = {};
  uint64_t bytes = 0;
  OK(HcclThreadAcquireWithStream(r.comm, COMM_ENGINE_CPU_TS, r.stream, 1, &thread));
  OK(HcclChannelAcquire(r.comm, COMM_ENGINE_CPU_TS, &wanted, 1, &channel));
  OK(HcclGetHcclBuffer(r.comm, &buffers[0], &bytes));
  OK(HcclChannelGetHcclBuffer(r.comm, channel, &buffers[1], &bytes));
  const auto mine = [&](size_t slot) { return static_cast<char*>(buffers[0]) + slot * kBytes; };
  const auto theirs = [&](size_t slot) { return static_cast<char*>(buffers[1]) + slot * kBytes; };
  for (size_t slot = 0; slot < kSlots; ++slot) {
    OK(HcommLocalCopyOnThread(thread, mine(slot), r.send, kBytes));
  }
  OK(HcommChannelNotifyRecordOnThread(thread, channel, 0));
  OK(HcommChannelNotifyWaitOnThread(thread, channel, 0, 0));
  if (batched) {
    HcommBatchTransferDesc batch[7] = {};
    batch[0].transType = HCOMM_TRANSFER_TYPE_WRITE;
    batch[0].transferInfo.write = {kBytes, theirs(1), mine(0)};
    batch[1].transType = HCOMM_TRANSFER_TYPE_READ;
    batch[1].transferInfo.read = {kBytes, mine(2), theirs(0)};
    batch[2].transType = HCOMM_TRANSFER_TYPE_WRITE_WITH_NOTIFY;
    batch[2].transferInfo.writeWithNotify = {kBytes, theirs(3), mine(0), 1};
    batch[3].transType = HCOMM_TRANSFER_TYPE_WRITE_REDUCE;
    batch[3].transferInfo.reduce = {kCount, theirs(4), mine(0), kAdd, kType};
    batch[4].transType = HCOMM_TRANSFER_TYPE_READ_REDUCE;
    batch[4].transferInfo.reduce = {kCount, mine(5), theirs(0), kAdd, kType};
    batch[5].transType = HCOMM_TRANSFER_TYPE_WRITE_REDUCE_WITH_NOTIFY;
    batch[5].transferInfo.writeReduceWithNotify = {kCount, theirs(6), mine(0), kAdd, kType, 2};
    batch[6].transType = HCOMM_TRANSFER_TYPE_NOTIFY_RECORD;
    batch[6].transferInfo.notifyRecord.notifyIdx = 3;
    OK(HcommBatchTransferOnThread(thread, channel, batch, 7));
  } else {
    OK(HcommWriteOnThread(thread, channel, theirs(1), mine(0), kBytes));
    OK(HcommReadOnThread(thread, channel, mine(2), theirs(0), kBytes));
    OK(HcommWriteWithNotifyOnThread(thread, channel, theirs(3), mine(0), kBytes, 1));
    OK(HcommWriteReduceOnThread(thread, channel, theirs(4), mine(0), kCount, kType, kAdd));
    OK(HcommReadReduceOnThread(thread, channel, mine(5), theirs(0), kCount, kType, kAdd));
    OK(HcommWriteReduceWithNotifyOnThread(thread, channel, theirs(6), mine(0), kCount, kType, kAdd,
                                          2));
    OK(HcommChannelNotifyRecordOnThread(thread, channel, 3));
  }
  for (uint32_t notify = 1; notify < 4; ++notify) {
    OK(HcommChannelNotifyWaitOnThread(thread, channel, notify, 0));
  }
  OK(HcommChannelFenceOnThread(thread, channel));
  OK(HcommLocalReduceOnThread(thread, mine(7), mine(1), kCount, kType, kAdd));
  OK(HcommLocalCopyOnThread(thread, r.recv, mine(0), kSlots * kBytes));
  r.Yields(__LINE__, HCCL_SUCCESS, kSlots * kCount, [&](size_t i) {
    return i < kCount       ? Element(r.me, i)
           : i < 4 * kCount ? Element(peer, i % kCount)
                            : r.Sum(i % kCount);
  });
}

void SyncFails(const Rank& r) {
  std::printf("rank %u: synchronize %s\n", r.me,
              aclrtSynchronizeStream(r.stream) == ACL_SUCCESS ? "passed" : "failed");
}

void Sleep() {
  struct stat folder = {};
  stat(std::getenv("HCCLSIM_FOLDER"), &folder);
  std::printf("sleeping %d %o %s\n", getpid(), folder.st_mode & 0777,
              std::getenv("HCCLSIM_FOLDER"));
  std::fflush(stdout);
  sleep(100);
}

const Scenarios kScenarios = {
    {"operators", [](const Rank& r) { EvenOperators(r), UnevenOperators(r), PointToPoint(r); }},
    {"even", EvenOperators},
    {"uneven", UnevenOperators},
    {"held_stream", HeldStream},
    {"queries", Queries},
    {"primitives", [](const Rank& r) { Primitives(r, /*batched=*/false); }},
    {"batch", [](const Rank& r) { Primitives(r, /*batched=*/true); }},
    {"init_all", EvenOperators},
    {"rank_table", EvenOperators},
    {"float_sum",
     [](const Rank& r) {
       OK(HcclAllReduce(r.send, r.recv, kRoom, HCCL_DATA_TYPE_FP32, kSum, r.comm, r.stream) +
          aclrtSynchronizeStream(r.stream));
     }},
    {"mismatch", [](const Rank& r) { r.AllReduce(r.me == 2 ? kCount - 2 : kCount), SyncFails(r); }},
    {"both_send",
     [](const Rank& r) {
       r.me < 2 ? (HcclSend(r.send, 1, kInt, 1 - r.me, r.comm, r.stream), SyncFails(r))
                : (void)sleep(3);
     }},
    {"absent", [](const Rank& r) { r.me == 3 ? void() : (r.AllReduce(), SyncFails(r)); }},
    {"asleep", [](const Rank& r) { r.me == 3 ? Sleep() : (r.AllReduce(), SyncFails(r)); }},
    {"crash",
     [](const Rank& r) { r.me == 3 ? (void)raise(SIGKILL) : (r.AllReduce(), SyncFails(r)); }},
    {"read_early", [](const Rank& r) { r.AllReduce(), r.Received(), SyncFails(r); }},
    {"free_early", [](const Rank& r) { r.AllReduce(), aclrtFree(r.send), SyncFails(r); }},
    {"too_long", [](const Rank& r) { r.AllReduce(kRoom + 1), SyncFails(r); }},
};

void RunRank(const std::string& name, const HcclRootInfo& info, Rank r) {
  OK(aclrtSetDevice(static_cast<int32_t>(r.me)));
  if (name == "rank_table") OK(HcclCommInitClusterInfo("table.json", r.me, &r.comm));
  if (r.comm == nullptr) OK(HcclCommInitRootInfo(r.ranks, &info, r.me, &r.comm));
  uint32_t number = 0;
  EXPECT(HcclGetRankId(r.comm, &number) == 0 && number == r.me);
  EXPECT(HcclGetRankSize(r.comm, &number) == 0 && number == r.ranks);
  OK(aclrtCreateStream(&r.stream));
  for (int** buffer : {&r.send, &r.recv}) {
    OK(aclrtMalloc(reinterpret_cast<void**>(buffer), 4 * kRoom, ACL_MEM_MALLOC_HUGE_FIRST));
  }
  r.Fill(r.send);
  (kScenarios.count(name) > 0 ? kScenarios : LibraryScenarios()).at(name)(r);
  OK(HcclCommDestroy(r.comm));
}

}  // namespace

// With a third argument, ranks are processes.
int main(int argc, char** argv) {
  const uint32_t ranks = argc > 2 ? static_cast<uint32_t>(std::stoul(argv[2])) : 4;
  HcclRootInfo info;
  OK(aclInit(nullptr) + HcclGetRootInfo(&info));
  std::vector<HcclComm> comms(ranks);
  if (std::string(argv[1]) == "init_all") {
    std::vector<int32_t> devices(ranks);
    std::iota(devices.begin(), devices.end(), 0);
    OK(HcclCommInitAll(ranks, devices.data(), comms.data()));
  }
  std::vector<std::thread> threads;
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    if (argc <= 3) {
      threads.emplace_back(RunRank, argv[1], info, Rank{rank, ranks, comms[rank]});
    } else if (fork() == 0) {
      RunRank(argv[1], info, {rank, ranks});
      return 0;
    }
  }
  for (std::thread& thread : threads) thread.join();
  while (argc > 3 && wait(nullptr) > 0) continue;
  std::printf("done\n");
}
