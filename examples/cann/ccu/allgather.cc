// An AllGather as a CCU kernel: each rank writes its block straight into every rank's output.
// Build it with -DEARLY_SIGNAL to see a finding.
//
//   g++ -g -shared -fPIC allgather.cc $(hcclsim flags) -o liballgather.so
//   hcclsim exec --cluster 950:1x8 --expansion-mode ccu_sched --op allgather --size 8M
//       --entry CcuAllGather ./liballgather.so
#include <algorithm>

#include "mesh.h"

namespace {

constexpr uint64_t kMostMoveBytes = uint64_t{256} << 20;

CcuResult AllGatherKernel(CcuKernelArg argument) {
  const Mesh& mesh = *static_cast<const Mesh*>(argument);
  const std::vector<Slots> all = ExchangeAddresses(mesh);
  ccu::Variable offset;  // of this rank's block in the output
  ccu::Variable bytes;
  ccu::Variable in_place;
  ccu::LoadArg(offset, kSlots);
  ccu::LoadArg(bytes, kSlots + 1);
  ccu::LoadArg(in_place, kSlots + 2);

  ccu::LocalAddr block;
  block.addr = all[mesh.rank][kInput];
  block.token = all[mesh.rank][kToken];
  ccu::Event moved;  // has a bit for each rank
  for (uint32_t peer = 0; peer < mesh.ranks; ++peer) {
    const auto bit = static_cast<uint16_t>(1U << peer);
    if (peer != mesh.rank) {
      ccu::RemoteAddr place;
      Point(place, all[peer], kOutput, offset);
      ccu::Write(mesh.channels[peer], place, block, bytes, moved, bit);
      continue;
    }
    CCU_IF(in_place == 0) {
      ccu::LocalAddr place;
      Point(place, all[peer], kOutput, offset);
      ccu::LocalCopy(place, block, bytes, moved, bit);
    }
    CCU_ELSE { ccu::EventRecord(moved, bit); }
  }
  const auto all_bits = static_cast<uint16_t>((1U << mesh.ranks) - 1);
#ifdef EARLY_SIGNAL
  Finish(mesh);
  ccu::EventWait(moved, all_bits);
#else
  ccu::EventWait(moved, all_bits);
  Finish(mesh);
#endif
  return CCU_SUCCESS;
}

}  // namespace

extern "C" HcclResult CcuAllGather(void* send, void* recv, uint64_t count, HcclDataType type,
                                   HcclComm comm, aclrtStream stream) {
  Mesh mesh;
  CcuKernelHandle kernel = 0;
  TRY(HcclGetRankId(comm, &mesh.rank));
  TRY(HcclGetRankSize(comm, &mesh.ranks));
  TRY(FindKernel(comm, "allgather", AllGatherKernel, mesh, kernel));
  const uint64_t block = count * SizeOf(type);
  const uint64_t offset = mesh.rank * block;
  const bool in_place = send == static_cast<char*>(recv) + offset;
  for (uint64_t done = 0; done < block; done += kMostMoveBytes) {
    TRY(Launch(comm, stream, kernel, static_cast<char*>(send) + done, recv,
               {offset + done, std::min(block - done, kMostMoveBytes), in_place}));
  }
  return HCCL_SUCCESS;
}
