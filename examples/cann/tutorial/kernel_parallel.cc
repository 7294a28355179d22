// The faster kernel: each peer has a thread of its own, so all links carry data at once.
#include <algorithm>

#include "arguments.h"

namespace {

void Exchange(const Peer& peer, char* block, uint64_t bytes) {
  HcommChannelNotifyRecordOnThread(peer.worker, peer.channel, kFilled);
  HcommChannelNotifyWaitOnThread(peer.worker, peer.channel, kFilled, 0);
  HcommReadOnThread(peer.worker, peer.channel, block, peer.staging, bytes);
  HcommChannelDrainOnThread(peer.worker, peer.channel);
  HcommChannelNotifyRecordOnThread(peer.worker, peer.channel, kRead);
  HcommChannelNotifyWaitOnThread(peer.worker, peer.channel, kRead, 0);
}

void GatherWindow(const Arguments& call, uint64_t offset, uint64_t bytes) {
  char* const output = call.output + offset;
  HcommLocalCopyOnThread(call.main, call.staging, call.input + offset, bytes);
  for (uint32_t index = 0; index < call.peer_count; ++index) {
    const Peer& peer = call.peers[index];
    HcommThreadNotifyRecordOnThread(call.main, peer.worker, 0);
    HcommThreadNotifyWaitOnThread(peer.worker, 0, 0);
    Exchange(peer, output + peer.rank * call.block_bytes, bytes);
    HcommThreadNotifyRecordOnThread(peer.worker, call.main, 1 + index);
  }
  HcommLocalCopyOnThread(call.main, output + call.rank * call.block_bytes, call.staging, bytes);
  for (uint32_t index = 0; index < call.peer_count; ++index) {
    HcommThreadNotifyWaitOnThread(call.main, 1 + index, 0);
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
