// Scenarios for what HCCL's open-source library relies on.
#include <base/dlog_pub.h>
#include <base/err_mgr.h>
#include <dlfcn.h>
#include <hccl/hccl_diag.h>
#include <hccl/hccl_inner.h>
#include <hccl/hccl_rank_graph.h>
#include <hccl/hccl_res_expt.h>
#include <hccl/hccl_sym_win.h>
#include <hccl/hcom.h>
#include <hccl/hcomm_diag.h>
#include <hcomm/hcomm_primitives_expt.h>
#include <rt_external.h>
#include <version/cann_version.h>

#include <array>

#include "scenario.h"

// The vendor's layouts.
static_assert(sizeof(CommAddr) == 40 && sizeof(EndpointLoc) == 64 && sizeof(EndpointDesc) == 160,
              "");
static_assert(sizeof(CommLink) == 464 && offsetof(CommLink, linkAttr) == 336, "");
static_assert(sizeof(HcclChannelDesc) == 496 && offsetof(HcclChannelDesc, notifyNum) == 344, "");
static_assert(sizeof(HcommBatchTransferDesc) == 64 &&
                  offsetof(HcommBatchTransferDesc, transferInfo) == 8,
              "");
static_assert(sizeof(HcclCommConfig) == 2248 && offsetof(HcclCommConfig, hcclAlgo) == 320, "");
static_assert(sizeof(aclrtBinaryLoadOption) == 20 && sizeof(aclrtLaunchKernelAttr) == 20, "");
static_assert(sizeof(ThreadConfig) == 32 && sizeof(HcclKernelLaunchCfg) == 128, "");

namespace {

const CommLink& LinkOn(const Rank& r, uint32_t layer, uint32_t peer) {
  CommLink* links = nullptr;
  uint32_t count = 0;
  EXPECT(HcclRankGraphGetLinks(r.comm, layer, r.me, peer, &links, &count) == 0 && count == 1);
  EXPECT(links->header.version == 1 && links->linkAttr.hop == 1);
  return *links;
}

uint32_t Attribute(const Rank& r, const EndpointDesc& endpoint, EndpointAttr attribute) {
  uint32_t value = 99;
  OK(HcclRankGraphGetEndpointInfo(r.comm, r.me, &endpoint, attribute, sizeof(value), &value));
  return value;
}

// One line for each layer of the last rank.
void RankGraph(const Rank& r) {
  if (r.me + 1 < r.ranks) return;
  uint32_t* layers = nullptr;
  uint32_t layer_count = 0;
  OK(HcclRankGraphGetLayers(r.comm, &layers, &layer_count));
  for (uint32_t layer = 0; layer < layer_count; ++layer) {
    uint32_t* instances = nullptr;
    uint32_t* ranks = nullptr;
    uint32_t count = 0;
    uint32_t size = 0;
    std::array<CommTopo, 2> types = {};
    EndpointDesc endpoint;
    EXPECT(HcclRankGraphGetTopoInstsByLayer(r.comm, layer, &instances, &count) == 0 && count == 1);
    OK(HcclRankGraphGetTopoTypeByLayer(r.comm, layer, &types[0]));
    OK(HcclRankGraphGetTopoType(r.comm, layer, *instances, &types[1]));
    EXPECT(HcclRankGraphGetTopoType(r.comm, layer, *instances + 1, &types[1]) == HCCL_E_PARA);
    EXPECT(HcclRankGraphGetEndpointNum(r.comm, layer, *instances, &count) == 0 && count == 1);
    OK(HcclRankGraphGetEndpointDesc(r.comm, layer, *instances, &count, &endpoint));
    EXPECT(Attribute(r, endpoint, ENDPOINT_ATTR_LOCATION) == ENDPOINT_LOC_TYPE_DEVICE);
    OK(HcclRankGraphGetRankSizeByLayer(r.comm, layer, &size));
    EXPECT(HcclRankGraphGetRanksByTopoInst(r.comm, layer, *instances, &ranks, &count) == 0 &&
           count == size);
    std::printf("layer %u: types %d %d, ports %u, die %u, links", layer, types[0], types[1],
                Attribute(r, endpoint, ENDPOINT_ATTR_BW_COEFF),
                Attribute(r, endpoint, ENDPOINT_ATTR_DIE_ID));
    for (uint32_t index = 0; index + 1 < size; ++index) {
      CommLink* links = nullptr;
      OK(HcclRankGraphGetLinks(r.comm, layer, r.me, ranks[index], &links, &count));
      if (count > 0) std::printf(" %u:%d", ranks[index], links->linkAttr.linkProtocol);
    }
    std::printf("\n");
  }
}

// The library looks its optional functions up in a library that it opens by name.
void Settings(const Rank& r) {
  void* hcomm = dlopen("libhcomm.so", RTLD_NOW);
  const auto get_info =
      reinterpret_cast<decltype(&HcclConfigGetInfo)>(dlsym(hcomm, "HcclConfigGetInfo"));
  HcclOpExpansionMode mode = HCCL_OP_EXPANSION_MODE_INVALID;
  std::array<char, HCCL_COMM_ALGO_MAX_LENGTH> algorithm = {'?'};
  OK(get_info(r.comm, HCCL_CONFIG_TYPE_OP_EXPANSION_MODE, sizeof(mode), &mode));
  OK(get_info(r.comm, HCCL_CONFIG_TYPE_HCCL_ALGO, algorithm.size(), algorithm.data()));
  EXPECT(get_info(r.comm, HCCL_CONFIG_TYPE_INVALID, sizeof(mode), &mode) == HCCL_E_NOT_SUPPORT);
  EXPECT(get_info(r.comm, HCCL_CONFIG_TYPE_OP_EXPANSION_MODE, 1, &mode) == HCCL_E_PARA);
  std::printf("mode %d, algorithm '%s'\n", mode, algorithm.data());
  for (const char* name : {"HcclThreadAcquireWithConfig", "HcclThreadResGetInfo",
                           "HcclAicpuKernelLaunch", "HcommAicpuTsTaskCacheLookup",
                           "HcclCommAddExchangeInfo", "HcclCommGetStatus", "HcommRegOpInfo"}) {
    EXPECT(dlsym(hcomm, name) == nullptr);
  }
  DlogRecord(HCCL, DLOG_INFO, "an info line");
  DlogRecord(HCCL | RUN_LOG_MASK, DLOG_INFO, "a run line");
  DlogRecord(HCCL, DLOG_ERROR, "level %d", dlog_getlevel(HCCL, nullptr));
}

void SmallCalls(const Rank& r) {
  std::array<char, 8> text = {"hcomm"};
  int32_t number = 0;
  EXPECT(aclsysGetVersionNum(text.data(), &number) == 0 && number == CANN_VERSION_NUM);
  aclmdlRICaptureStatus status = ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE;
  aclmdlRI model = &status;
  EXPECT(aclmdlRICaptureGetInfo(r.stream, &status, &model) == 0 && status == 0 && model == nullptr);
  aclmdlRICaptureMode capture = ACL_MODEL_RI_CAPTURE_MODE_RELAXED;
  EXPECT(aclmdlRICaptureThreadExchangeMode(&capture) == 0 &&
         capture == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
  HcclHeterogMode heterogeneous = HCCL_HETEROG_MODE_INVALID;
  EXPECT(HcclGetHeterogMode(r.comm, &heterogeneous) == 0 &&
         heterogeneous == HCCL_HETEROG_MODE_HOMOGENEOUS);
  EXPECT(HcclCommSymWinGet(r.comm, r.send, 4, nullptr, nullptr) == HCCL_E_NOT_FOUND);
  OK(HcclProfilingReportOp(r.comm, HcommGetProfilingSysCycleTime()));
  OK(HcommAcquireComm("world") + HcommAcquireComm("world") + HcommReleaseComm("other"));
  aclrtStream other = nullptr;
  aclrtEvent event = nullptr;
  int32_t other_number = 0;
  OK(aclrtCreateStreamWithConfig(&other, 0, ACL_STREAM_FAST_SYNC) +
     aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
  EXPECT(aclrtStreamGetId(r.stream, &number) + aclrtStreamGetId(other, &other_number) == 0 &&
         number != other_number);
  OK(HcclBarrier(r.comm, r.stream));
  OK(r.AllReduce());
  OK(aclrtRecordEvent(event, r.stream));
  OK(aclrtStreamWaitEvent(other, event));
  OK(aclrtSynchronizeStreamWithTimeout(other, 1));
  EXPECT(r.Received()[1] == r.Sum(1));
  EXPECT(snprintf_s(text.data(), 8, 3, "%d", 12345) == -1 && text.data() == std::string("123"));
  EXPECT(strcat_s(text.data(), 8, "4567") == EOK && strcat_s(text.data(), 8, "8") != EOK);
  EXPECT(strncpy_s(text.data(), 8, "abc", 100) == EOK &&
         strncpy_s(text.data(), 3, "abc", 3) != EOK);
}

// On two A3 servers of four ranks.
void Devices(const Rank& r) {
  int64_t value = -1;
  uint64_t links = 0;
  int32_t device = -1;
  EXPECT(aclrtGetDeviceInfo(r.me, ACL_DEV_ATTR_PHY_CHIP_ID, &value) == 0 && value == r.me % 4);
  EXPECT(aclrtGetDeviceInfo(r.me, ACL_DEV_ATTR_SUPER_POD_SERVER_ID, &value) == 0 &&
         value == r.me / 4);
  EXPECT(aclrtGetDevicesTopo(r.me, r.me ^ 1, &links) == 0 && links == ACL_RT_DEVS_TOPOLOGY_SIO);
  EXPECT(aclrtGetDevicesTopo(r.me, r.me ^ 2, &links) == 0 && links == ACL_RT_DEVS_TOPOLOGY_HCCS_SW);
  EXPECT(aclrtGetLogicDevIdByPhyDevId(3, &device) == 0 && device == 3);
  EXPECT(aclrtGetLogicDevIdByPhyDevId(4, &device) != 0 && aclrtGetDevicesTopo(0, 8, &links) != 0);
  std::array<char, COMM_NAME_MAX_LENGTH> name = {};
  HcclComm found = nullptr;
  OK(HcclGetCommName(r.comm, name.data()));
  EXPECT(HcomGetCommHandleByGroup(name.data(), &found) == 0 && found == r.comm);
  EXPECT(HcomGetCommHandleByGroup("none", &found) == HCCL_E_NOT_FOUND);
}

// The stream hands a copy to a thread, and takes it back.
void Notifies(const Rank& r) {
  std::array<aclrtNotify, 2> notifies = {};
  std::array<uint32_t, 2> ids = {};
  ThreadHandle thread = 0;
  OK(HcclThreadAcquire(r.comm, COMM_ENGINE_CPU_TS, 1, 0, &thread));
  for (const size_t index : {0U, 1U}) {
    OK(aclrtCreateNotify(&notifies[index], ACL_NOTIFY_DEFAULT));
    OK(aclrtGetNotifyId(notifies[index], &ids[index]));
  }
  OK(r.AllReduce());
  OK(aclrtRecordNotify(notifies[0], r.stream) + HcommAclrtNotifyWaitOnThread(thread, ids[0], 0));
  OK(HcommLocalCopyOnThread(thread, r.recv + kCount, r.recv, 4 * kCount));
  OK(HcommAclrtNotifyRecordOnThread(thread, ids[1]) +
     aclrtWaitAndResetNotify(notifies[1], r.stream, 0));
  r.Yields(__LINE__, HCCL_SUCCESS, 2 * kCount, [&](size_t i) { return r.Sum(i % kCount); });
}

struct Pair {
  ThreadHandle thread = 0;
  std::vector<ChannelHandle> channels;
  char* theirs = nullptr;
};

HcclChannelDesc Describe(const Rank& r, uint32_t layer) {
  const CommLink& link = LinkOn(r, layer, r.me ^ 1);
  HcclChannelDesc desc;
  OK(HcclChannelDescInit(&desc, 1));
  desc.remoteRank = r.me ^ 1;
  desc.channelProtocol = link.linkAttr.linkProtocol;
  desc.localEndpoint = link.srcEndpointDesc;
  desc.remoteEndpoint = link.dstEndpointDesc;
  desc.notifyNum = 1;
  return desc;
}

// A channel to the neighbour for each of `layers`.
Pair Open(const Rank& r, const std::vector<uint32_t>& layers) {
  std::vector<HcclChannelDesc> descs;
  descs.reserve(layers.size());
  for (const uint32_t layer : layers) descs.push_back(Describe(r, layer));
  Pair pair{0, std::vector<ChannelHandle>(layers.size()), nullptr};
  uint64_t bytes = 0;
  OK(HcclThreadAcquireWithStream(r.comm, COMM_ENGINE_CPU_TS, r.stream, 1, &pair.thread));
  OK(HcclChannelAcquire(r.comm, COMM_ENGINE_CPU_TS, descs.data(),
                        static_cast<uint32_t>(descs.size()), pair.channels.data()));
  OK(HcclChannelGetHcclBuffer(r.comm, pair.channels[0], reinterpret_cast<void**>(&pair.theirs),
                              &bytes));
  return pair;
}

// With shared notifies, the three records would lose signals.
void ChannelIdentity(const Rank& r) {
  const Pair pair = Open(r, {0, 1, 0});
  for (const ChannelHandle channel : pair.channels)
    OK(HcommChannelNotifyRecordOnThread(pair.thread, channel, 0));
  for (const ChannelHandle channel : pair.channels)
    OK(HcommChannelNotifyWaitOnThread(pair.thread, channel, 0, 0));
  EXPECT(Open(r, {1, 0}).channels ==
         std::vector<ChannelHandle>({pair.channels[1], pair.channels[0]}));
  HcclChannelDesc mixed = Describe(r, 0);
  mixed.remoteEndpoint = Describe(r, 1).remoteEndpoint;
  ChannelHandle channel = 0;
  EXPECT(HcclChannelAcquire(r.comm, COMM_ENGINE_CPU_TS, &mixed, 1, &channel) == HCCL_E_PARA);
  OK(aclrtSynchronizeStream(r.stream));
}

void WriteOnLayer(const Rank& r, uint32_t layer) {
  constexpr size_t kBytes = 96'000'000;
  const Pair pair = Open(r, {layer});
  void* source = nullptr;
  OK(aclrtMalloc(&source, kBytes, ACL_MEM_MALLOC_HUGE_FIRST));
  OK(HcommWriteOnThread(pair.thread, pair.channels[0], pair.theirs, source, kBytes));
  OK(aclrtSynchronizeStream(r.stream));
}

// Between two servers: overwrites the source of a write, once `wait` has been queued.
void ReuseSource(const Rank& r, int32_t (*wait)(ThreadHandle, ChannelHandle)) {
  uint32_t* layers = nullptr;
  uint32_t count = 0;
  OK(HcclRankGraphGetLayers(r.comm, &layers, &count));
  const Pair pair = Open(r, {layers[count - 1]});
  OK(HcommWriteOnThread(pair.thread, pair.channels[0], pair.theirs, r.send, 4));
  OK(wait(pair.thread, pair.channels[0]));
  OK(HcommLocalCopyOnThread(pair.thread, r.send, r.recv, 4));
  OK(aclrtSynchronizeStream(r.stream));
}

void WideReduce(const Rank& r) {
  ThreadHandle thread = 0;
  OK(HcclThreadAcquireWithStream(r.comm, COMM_ENGINE_CPU_TS, r.stream, 1, &thread));
  std::printf(
      "int64 %d, prod %d, join %d\n",
      HcommLocalReduceOnThread(thread, r.recv, r.send, 1, HCOMM_DATA_TYPE_INT64, HCOMM_REDUCE_SUM),
      HcommLocalReduceOnThread(thread, r.recv, r.send, 1, HCOMM_DATA_TYPE_INT32, HCOMM_REDUCE_PROD),
      HcommThreadJoin(thread, 0));
  OK(aclrtSynchronizeStream(r.stream));
}

// These three look at no result, so only the simulator can tell that one is wrong.
void BlindSum(const Rank& r, HcclDataType type) {
  if (type == HCCL_DATA_TYPE_FP64) {
    std::vector<double> values(kCount);
    for (size_t index = 0; index < kCount; ++index) values[index] = 1.0 / Element(r.me, index);
    OK(aclrtMemcpy(r.send, 8 * kCount, values.data(), 8 * kCount, ACL_MEMCPY_HOST_TO_DEVICE));
  }
  OK(HcclAllReduce(r.send, r.recv, kCount, type, kSum, r.comm, r.stream));
  OK(aclrtSynchronizeStream(r.stream));
}

void BlindAllToAllV(const Rank& r, uint64_t more_on_rank_0) {
  const std::vector<uint64_t> sent(r.ranks, kCount);
  const std::vector<uint64_t> received(r.ranks, kCount + (r.me == 0 ? more_on_rank_0 : 0));
  std::vector<uint64_t> offsets(r.ranks);
  for (size_t peer = 0; peer < r.ranks; ++peer) offsets[peer] = (r.ranks - peer) * 2 * kCount;
  OK(HcclAlltoAllV(r.send, sent.data(), offsets.data(), kInt, r.recv, received.data(),
                   offsets.data(), kInt, r.comm, r.stream));
  OK(aclrtSynchronizeStream(r.stream));
}

void BlindBatch(const Rank& r) {
  std::vector<HcclSendRecvItem> items;
  for (uint32_t peer = 0; peer < r.ranks; ++peer) {
    items.push_back({HCCL_SEND, r.send + peer * kCount, kCount, kInt, peer});
    items.push_back({HCCL_RECV, r.recv + peer * kCount, kCount, kInt, peer});
  }
  OK(HcclBatchSendRecv(items.data(), 2 * r.ranks, r.comm, r.stream));
  OK(aclrtSynchronizeStream(r.stream));
}

}  // namespace

Scenarios LibraryScenarios() {
  return {{"rank_graph", RankGraph},
          {"settings", Settings},
          {"small_calls", SmallCalls},
          {"devices", Devices},
          {"notifies", Notifies},
          {"channel_identity", ChannelIdentity},
          {"write_on_mesh", [](const Rank& r) { WriteOnLayer(r, 0); }},
          {"write_on_clos", [](const Rank& r) { WriteOnLayer(r, 1); }},
          {"fence", [](const Rank& r) { ReuseSource(r, HcommChannelFenceOnThread); }},
          {"drain", [](const Rank& r) { ReuseSource(r, HcommChannelDrainOnThread); }},
          {"wide_reduce", WideReduce},
          {"forwarded",
           [](const Rank& r) {
             OK(HcclAllGather(r.send, r.recv, kCount, kInt, r.comm, r.stream));
             OK(aclrtSynchronizeStream(r.stream));
           }},
          {"blind_int32", [](const Rank& r) { BlindSum(r, kInt); }},
          {"blind_int64", [](const Rank& r) { BlindSum(r, HCCL_DATA_TYPE_INT64); }},
          {"blind_fp64", [](const Rank& r) { BlindSum(r, HCCL_DATA_TYPE_FP64); }},
          {"blind_alltoallv", [](const Rank& r) { BlindAllToAllV(r, 0); }},
          {"unequal_alltoallv", [](const Rank& r) { BlindAllToAllV(r, 1); }},
          {"blind_batch", BlindBatch}};
}
