// What the host hands to the kernel.
#pragma once

#include <hccl/hccl_res.h>

constexpr uint32_t kMostRanks = 32;

struct Peer {
  uint32_t rank;
  ChannelHandle channel;
  char* staging;        // its HCCL buffer
  ThreadHandle worker;  // a thread of this rank, for the work with this peer
};

struct Arguments {
  char* input;
  char* output;
  uint64_t block_bytes;
  uint32_t rank;
  ThreadHandle stream;
  ThreadHandle main;
  char* staging;
  uint64_t staging_bytes;
  uint32_t peer_count;
  Peer peers[kMostRanks];  // NOLINT(modernize-avoid-c-arrays): its bytes are copied to the device.
};

// The notifies of a channel.
enum : uint8_t { kFilled, kRead, kChannelNotifies };
