// A custom AllGather for the AI CPU: each rank passes blocks on to the next through staging memory.
#pragma once

#include <hccl/hccl_res.h>

// What the host hands to the kernel.
struct RingArguments {
  char* input;
  char* output;
  uint64_t block_bytes;
  uint32_t rank;
  uint32_t ranks;
  ThreadHandle stream;
  ThreadHandle thread;
  ChannelHandle next;
  ChannelHandle previous;
  char* staging;
  char* next_staging;
  uint64_t staging_bytes;
};

enum RingNotify : uint8_t { kReady, kArrived, kRingNotifies };

// As HcclAllGather, for 2 ranks or more.
extern "C" HcclResult RingAllGather(void* send, void* recv, uint64_t count, HcclDataType type,
                                    HcclComm comm, aclrtStream stream);
