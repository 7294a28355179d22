// The stream queue entry that carries a task, and the task that an entry carries.
#pragma once

#include "tasks/descriptors/descriptor.h"
#include "tasks/encoding/sqe.h"

namespace hcclsim {

// What an SQE holds beyond its task.
struct SqeContext {
  uint32_t timeout = 1836;  // of a wait, in seconds: HCCL's default
  // For SDMA on the A2 and A3.
  uint32_t link_type = 0;
  uint32_t qos = 6;
  // For an RDMA doorbell. The A2 and A3 find its address from the chip's id.
  uint32_t chip_id = 0;
  uint64_t doorbell_address = 0;
  uint64_t request_bytes = 0;
  uint32_t rdma_type = 1;  // 0 notify, 1 payload
};

// The error is absl::StatusCode::kUnimplemented when the task has no known layout on `chip`.
absl::StatusOr<encoding::StreamEntry> ToSqe(Chip chip, const Descriptor& task,
                                            const SqeContext& context = {});
absl::StatusOr<encoding::Bytes> Encode(Chip chip, const Descriptor& task,
                                       const SqeContext& context = {});

// What the bytes do not hold keeps its default. Where two tasks share a layout, this gives
// TaskP2pMemcpy for a copy, and for the 950's write of a value, TaskRemoteRecord if it goes to a
// notify of a schedule and TaskWriteValue otherwise.
absl::StatusOr<Descriptor> FromSqe(Chip chip, const encoding::StreamEntry& entry);

}  // namespace hcclsim
