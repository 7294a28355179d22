/* The names that HCCL's graph mode uses, for C++ only. */
#pragma once

#include <map>
#include <string>

#include "hccl/hccl_types.h"

constexpr uint32_t ALG_NAME_MAX_LEN = 256;

const std::string HCCL_KERNEL_OP_TYPE_BROADCAST = "HcomBroadcast";
const std::string HCCL_KERNEL_OP_TYPE_SCATTER = "HcomScatter";
const std::string HCCL_KERNEL_OP_TYPE_ALLREDUCE = "HcomAllReduce";
const std::string HCCL_KERNEL_OP_TYPE_ALLGATHER = "HcomAllGather";
const std::string HCCL_KERNEL_OP_TYPE_ALLGATHERV = "HcomAllGatherV";
const std::string HCCL_KERNEL_OP_TYPE_REDUCESCATTER = "HcomReduceScatter";
const std::string HCCL_KERNEL_OP_TYPE_REDUCESCATTERV = "HcomReduceScatterV";
const std::string HCCL_KERNEL_OP_TYPE_REDUCE = "HcomReduce";
const std::string HCCL_KERNEL_OP_TYPE_ALLTOALL = "HcomAllToAll";
const std::string HCCL_KERNEL_OP_TYPE_ALLTOALLV = "HcomAllToAllV";
const std::string HCCL_KERNEL_OP_TYPE_ALLTOALLVC = "HcomAllToAllVC";
const std::string HCCL_KERNEL_OP_TYPE_SEND = "HcomSend";
const std::string HCCL_KERNEL_OP_TYPE_RECEIVE = "HcomReceive";

const std::map<std::string, HcclCMDType> HCCL_OPTYPE_NAME_MAP = {
    {HCCL_KERNEL_OP_TYPE_BROADCAST, HCCL_CMD_BROADCAST},
    {HCCL_KERNEL_OP_TYPE_SCATTER, HCCL_CMD_SCATTER},
    {HCCL_KERNEL_OP_TYPE_ALLREDUCE, HCCL_CMD_ALLREDUCE},
    {HCCL_KERNEL_OP_TYPE_ALLGATHER, HCCL_CMD_ALLGATHER},
    {HCCL_KERNEL_OP_TYPE_ALLGATHERV, HCCL_CMD_ALLGATHER_V},
    {HCCL_KERNEL_OP_TYPE_REDUCESCATTER, HCCL_CMD_REDUCE_SCATTER},
    {HCCL_KERNEL_OP_TYPE_REDUCESCATTERV, HCCL_CMD_REDUCE_SCATTER_V},
    {HCCL_KERNEL_OP_TYPE_REDUCE, HCCL_CMD_REDUCE},
    {HCCL_KERNEL_OP_TYPE_ALLTOALL, HCCL_CMD_ALLTOALL},
    {HCCL_KERNEL_OP_TYPE_ALLTOALLV, HCCL_CMD_ALLTOALLV},
    {HCCL_KERNEL_OP_TYPE_ALLTOALLVC, HCCL_CMD_ALLTOALLVC},
    {HCCL_KERNEL_OP_TYPE_SEND, HCCL_CMD_SEND},
    {HCCL_KERNEL_OP_TYPE_RECEIVE, HCCL_CMD_RECEIVE},
};

/* The communicator of that name on the current device, or else HCCL_E_NOT_FOUND. */
extern "C" HcclResult HcomGetCommHandleByGroup(const char* group, HcclComm* comm);
