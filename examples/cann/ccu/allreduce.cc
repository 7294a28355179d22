// An AllReduce as a CCU kernel. Each rank owns one block. A loop group reads that block from every
// rank into the CCU's buffers, 4 KiB at a time, reduces it there, and writes it to every rank.
//
//   g++ -g -shared -fPIC allreduce.cc $(hcclsim flags) -o liballreduce.so
//   hcclsim exec --cluster 950:1x8 --expansion-mode ccu_ms --op allreduce --size 8M
//       --entry CcuAllReduce ./liballreduce.so
#include <algorithm>

#include "mesh.h"

namespace {

constexpr uint64_t kSlice = 4096;  // one buffer
constexpr uint32_t kCopies = 128;
constexpr uint64_t kMostIterations = 8191;
// A block is rows of kCopies slices, then some whole slices, and then part of a slice.
constexpr uint32_t kParts = 3;

uint64_t LoopWord(uint64_t iterations, uint64_t step) { return step << 13 | iterations; }
uint64_t ParallelWord(uint64_t copies) { return (copies - 1) << 55 | uint64_t{1} << 41; }
uint64_t OffsetsWord(uint64_t step, uint64_t buffers, uint64_t events) {
  return step << 21 | buffers << 10 | events;
}

uint16_t Bit(uint32_t rank) { return static_cast<uint16_t>(1U << rank); }

CcuResult AllReduceKernel(CcuKernelArg argument) {
  const Mesh& mesh = *static_cast<const Mesh*>(argument);
  const std::vector<Slots> all = ExchangeAddresses(mesh);
  ccu::Array<ccu::CcuBuffer> buffers(kCopies * mesh.ranks);
  ccu::Array<ccu::Event> events(kCopies);
  std::vector<ccu::RemoteAddr> inputs(mesh.ranks);
  std::vector<ccu::RemoteAddr> outputs(mesh.ranks);
  ccu::LocalAddr input;
  ccu::LocalAddr output;
  ccu::Variable bytes;

  // The first copy of the loop. The others get later addresses, buffers and events.
  const ccu::Func body([&] {
    const auto all_bits = static_cast<uint16_t>(Bit(mesh.ranks) - 1);
    for (uint32_t peer = 0; peer < mesh.ranks; ++peer) {
      peer == mesh.rank ? ccu::LocalCopy(buffers[peer], input, bytes, events[0], Bit(peer))
                        : ccu::Read(mesh.channels[peer], buffers[peer], inputs[peer], bytes,
                                    events[0], Bit(peer));
    }
    ccu::EventWait(events[0], all_bits);
    if (mesh.ranks > 1) {
      ccu::LocalReduce(buffers.data(), mesh.ranks, mesh.type, mesh.type, mesh.op, bytes, events[0]);
      ccu::EventWait(events[0]);
    }
    for (uint32_t peer = 0; peer < mesh.ranks; ++peer) {
      peer == mesh.rank
          ? ccu::LocalCopy(output, buffers[0], bytes, events[0], Bit(peer))
          : ccu::Write(mesh.channels[peer], outputs[peer], buffers[0], bytes, events[0], Bit(peer));
    }
    ccu::EventWait(events[0], all_bits);
  });
  ccu::Variable loop_word;
  const ccu::Loop loop(loop_word, body);
  ccu::Variable offsets_word;
  offsets_word = OffsetsWord(kSlice, mesh.ranks, 1);

  for (uint32_t part = 0, id = kSlots; part < kParts; ++part) {
    ccu::Array<ccu::Variable> words(4);
    for (uint32_t index = 0; index < words.size(); ++index) ccu::LoadArg(words[index], id++);
    CCU_IF(words[1] != 0) {
      for (uint32_t peer = 0; peer < mesh.ranks; ++peer) {
        Point(inputs[peer], all[peer], kInput, words[0]);
        Point(outputs[peer], all[peer], kOutput, words[0]);
      }
      Point(input, all[mesh.rank], kInput, words[0]);
      Point(output, all[mesh.rank], kOutput, words[0]);
      bytes = words[1];
      loop_word = words[2];
      const ccu::LoopGroup group(words[3], offsets_word, kCopies, {loop});
    }
  }
  Finish(mesh);
  return CCU_SUCCESS;
}

bool CanReduceInBuffers(HcclDataType type, HcclReduceOp op) {
  constexpr std::array<HcclDataType, 6> kTypes = {HCCL_DATA_TYPE_UINT8, HCCL_DATA_TYPE_INT16,
                                                  HCCL_DATA_TYPE_INT32, HCCL_DATA_TYPE_FP16,
                                                  HCCL_DATA_TYPE_BFP16, HCCL_DATA_TYPE_FP32};
  return op != HCCL_REDUCE_PROD && std::count(kTypes.begin(), kTypes.end(), type) > 0;
}

}  // namespace

extern "C" HcclResult CcuAllReduce(void* send, void* recv, uint64_t count, HcclDataType type,
                                   HcclReduceOp op, HcclComm comm, aclrtStream stream) {
  Mesh mesh;
  mesh.type = type;
  mesh.op = op;
  TRY(HcclGetRankId(comm, &mesh.rank));
  TRY(HcclGetRankSize(comm, &mesh.ranks));
  constexpr uint64_t kRow = kCopies * kSlice;
  if (!CanReduceInBuffers(type, op) || count * SizeOf(type) > mesh.ranks * kMostIterations * kRow) {
    return HCCL_E_NOT_SUPPORT;
  }
  CcuKernelHandle kernel = 0;
  TRY(FindKernel(comm, "allreduce " + std::to_string(type) + " " + std::to_string(op),
                 AllReduceKernel, mesh, kernel));

  uint64_t offset = count * mesh.rank / mesh.ranks * SizeOf(type);
  const uint64_t block = count * (mesh.rank + 1) / mesh.ranks * SizeOf(type) - offset;
  std::vector<uint64_t> words;
  const auto add_part = [&](uint64_t iterations, uint64_t copies, uint64_t bytes) {
    const uint64_t total = iterations * copies * bytes;
    words.insert(words.end(),
                 {offset, total > 0 ? bytes : 0, LoopWord(iterations, kRow), ParallelWord(copies)});
    offset += total;
  };
  add_part(block / kRow, kCopies, kSlice);
  add_part(1, block % kRow / kSlice, kSlice);
  add_part(1, 1, block % kSlice);
  return Launch(comm, stream, kernel, send, recv, words);
}
