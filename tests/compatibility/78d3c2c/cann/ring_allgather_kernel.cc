// The ring's kernel, which only queues tasks. -DMISSING_WAIT and -DWRONG_OFFSET each build a broken
// one.
//
//   g++ -shared -fPIC ring_allgather_kernel.cc $(hcclsim flags) -o libring_allgather_kernel.so
#include <algorithm>

#include "ring_allgather.h"

namespace {

// Gathers `bytes` of every block, from `offset`. Gives 0, or some call's error.
int32_t GatherWindow(const RingArguments& ring, uint64_t offset, uint64_t bytes) {
  const ThreadHandle thread = ring.thread;
  int32_t failed =
      HcommLocalCopyOnThread(thread, ring.staging + ring.rank * bytes, ring.input + offset, bytes);
  for (uint32_t step = 0; step + 1 < ring.ranks; ++step) {
    const uint64_t slot = (ring.rank + ring.ranks - step) % ring.ranks * bytes;
    failed |= HcommChannelNotifyRecordOnThread(thread, ring.previous, kReady);
    failed |= HcommChannelNotifyWaitOnThread(thread, ring.next, kReady, 0);
    failed |=
        HcommWriteOnThread(thread, ring.next, ring.next_staging + slot, ring.staging + slot, bytes);
    failed |= HcommChannelNotifyRecordOnThread(thread, ring.next, kArrived);
#ifdef MISSING_WAIT
    if (step + 2 == ring.ranks) break;
#endif
    failed |= HcommChannelNotifyWaitOnThread(thread, ring.previous, kArrived, 0);
  }
  // Over RDMA a write runs on after its task, and the next window reuses its source.
  failed |= HcommChannelFenceOnThread(thread, ring.next);
  for (uint32_t block = 0; block < ring.ranks; ++block) {
#ifdef WRONG_OFFSET
    const uint32_t slot = block / 2 * 2;
#else
    const uint32_t slot = block;
#endif
    failed |= HcommLocalCopyOnThread(thread, ring.output + block * ring.block_bytes + offset,
                                     ring.staging + slot * bytes, bytes);
  }
  return failed;
}

}  // namespace

extern "C" unsigned int RingKernel(const RingArguments* ring) {
  int32_t failed = HcommBatchModeStart("ring");
  failed |= HcommThreadNotifyWaitOnThread(ring->thread, 0, 0);
  const uint64_t window = ring->staging_bytes / ring->ranks / 128 * 128;
  for (uint64_t offset = 0; offset < ring->block_bytes; offset += window) {
    failed |= GatherWindow(*ring, offset, std::min(window, ring->block_bytes - offset));
  }
  failed |= HcommThreadNotifyRecordOnThread(ring->thread, ring->stream, 0);
  failed |= HcommBatchModeEnd("ring");
  return failed != 0 ? 1 : 0;
}
