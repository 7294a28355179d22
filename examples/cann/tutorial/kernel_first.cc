// The first kernel: each rank stages its block, and reads the blocks of its peers. It has a bug.
#include <algorithm>

#include "arguments.h"

namespace {

void GatherWindow(const Arguments& call, uint64_t offset, uint64_t bytes) {
  const Peer* const end = call.peers + call.peer_count;
  char* const output = call.output + offset;
  HcommLocalCopyOnThread(call.main, call.staging, call.input + offset, bytes);
  for (const Peer* peer = call.peers; peer != end; ++peer) {
    HcommChannelNotifyRecordOnThread(call.main, peer->channel, kFilled);
  }
  HcommLocalCopyOnThread(call.main, output + call.rank * call.block_bytes, call.staging, bytes);
  for (const Peer* peer = call.peers; peer != end; ++peer) {
    HcommChannelNotifyWaitOnThread(call.main, peer->channel, kFilled, 0);
    HcommReadOnThread(call.main, peer->channel, output + peer->rank * call.block_bytes,
                      peer->staging, bytes);
    HcommChannelDrainOnThread(call.main, peer->channel);
  }
}

}  // namespace

extern "C" unsigned int Gather(const Arguments* call) {
  HcommThreadNotifyWaitOnThread(call->main, 0, 0);
  for (uint64_t offset = 0; offset < call->block_bytes; offset += call->staging_bytes) {
    GatherWindow(*call, offset, std::min(call->staging_bytes, call->block_bytes - offset));
  }
  HcommThreadNotifyRecordOnThread(call->main, call->stream, 0);
  return 0;
}
