// What the tables of the 910A, A2, A3 and 300I share: these chips are all served by HCOMM.
#pragma once

#include "hccl/collectives/rules.h"

namespace hcclsim::rules {

const Table& TableOf910A();
const Table& TableOfA2();
const Table& TableOfA3();
const Table& TableOf300I();

// In src/legacy/ascend910/algorithm/impl/operator of hcomm.
inline constexpr std::string_view kAllReduceFile = "all_reduce_operator.cc";
inline constexpr std::string_view kAllGatherFile = "all_gather_operator.cc";
inline constexpr std::string_view kAllGatherVFile = "all_gather_v_operator.cc";
inline constexpr std::string_view kReduceScatterFile = "reduce_scatter_operator.cc";
inline constexpr std::string_view kReduceScatterVFile = "reduce_scatter_v_operator.cc";
inline constexpr std::string_view kBroadcastFile = "broadcast_operator.cc";
inline constexpr std::string_view kReduceFile = "reduce_operator.cc";
inline constexpr std::string_view kScatterFile = "scatter_operator.cc";
inline constexpr std::string_view kAllToAllFile = "alltoall_operator.cc";
inline constexpr std::string_view kSendFile = "send_operator.cc";
inline constexpr std::string_view kBatchFile = "batchsendrecv_operator.cc";
// In the folder above.
inline constexpr std::string_view kConfiguratorFile = "alg_configurator.cc";

inline constexpr bool kOnVectorCores = true;
inline constexpr uint64_t kLeastPipelineBuffsize = 80 * kMiB;  // for AlltoAll

inline constexpr Operators kBasicOperators = {OpType::kAllReduce, OpType::kReduceScatter,
                                              OpType::kAllGather};

inline constexpr std::string_view kNoLevels = "the servers differ, or HCCL_ALGO has level0:null";
inline constexpr std::string_view kAtOnce = "sends and receives all run at once";
inline constexpr Rule kSendRule = {{OpType::kSend}, Always,  "mesh",
                                   "SendExecutor",  kAtOnce, kSendFile};
inline constexpr Rule kRecvRule = {{OpType::kRecv},   Always,  "mesh",
                                   "ReceiveExecutor", kAtOnce, "receive_operator.cc"};
inline constexpr Rule kBatchRule = {{OpType::kBatchSendRecv}, Always,  "mesh",
                                    "BatchSendRecv",          kAtOnce, kBatchFile};
inline constexpr Rule kOneRankRule = {{OpType::kAllReduce, OpType::kReduceScatter,
                                       OpType::kAllGather, OpType::kReduce, OpType::kScatter},
                                      [](const Call& call) { return call.ranks == 1; },
                                      "ring",
                                      "{}SingleExecutor",
                                      "one rank only copies",
                                      kAllReduceFile};

// Whether `aiv` is asked for, and the vector cores take the call's type and reduction.
bool MayUseVectorCores(const Call& call);
// Whether HCCL runs one algorithm over all ranks, and none by level.
bool HasNoLevels(const Call& call);
// Whether HCCL gives an AlltoAll to its pairwise executor, unless an earlier rule has taken it.
bool ExchangesPairwise(const Call& call);

// The rest give algorithms in the spelling of HCCL_ALGO.
// `name` if it is one of `usable`, and else `otherwise`.
std::string_view OneOf(std::string_view name, std::initializer_list<std::string_view> usable,
                       std::string_view otherwise);
// Ring for one server, or for fewer than 8 that are no power of two; otherwise `logarithmic`.
std::string_view ByServerCount(const Call& call, std::string_view logarithmic);
// What the operator runs between the servers of a 910A or A2 when level 1 is `configured`.
std::string_view BetweenServers(const Call& call, std::string_view configured);
// What it runs over all ranks, where HasNoLevels, when level 1 is `configured`.
std::string_view OverAllRanks(const Call& call, std::string_view configured);

}  // namespace hcclsim::rules
