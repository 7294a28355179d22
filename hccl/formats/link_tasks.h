// For importers: the tasks that carry moves and signals to a peer over a given kind of link.
#pragma once

#include "hccl/formats/named_resources.h"

namespace hcclsim {

// Appends `requests` to `stream`: as a doorbell of `queue` or, over SDMA, as tasks of their own.
inline void AppendOverLink(ScheduleWriter& writer, NamedResources& named, StreamId stream,
                           const Queue& queue, std::span<const Task> requests, bool complete,
                           uint32_t line) {
  if (queue.transport != Transport::kSdma) {
    const Kind kind = queue.transport == Transport::kRdma ? Kind::kRdmaSend : Kind::kUbSend;
    writer.Append(stream, writer.DoorbellTask(kind, named.QueueOf(queue), requests, complete),
                  line);
    return;
  }
  for (Task task : requests) {
    task.kind = task.kind == Kind::kNotify ? Kind::kRemoteRecord
                : IsReduce(task.kind)      ? Kind::kSdmaReduce
                                           : Kind::kP2pMemcpy;
    writer.Append(stream, task, line);
  }
}

}  // namespace hcclsim
