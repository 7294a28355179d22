// Hands back the descriptors of a packed schedule, and lowers it to bytes.
//
// A schedule has no handles or driver state, so these follow fixed rules. A notify's id is its
// number on its rank and its address is encoding::NotifyAddress. A queue's number is its QP number
// or jetty id. Producer indices count from 0, through a queue's doorbells in the order stored.
#pragma once

#include <functional>

#include "tasks/descriptors/descriptor.h"
#include "tasks/descriptors/op_params.h"
#include "tasks/descriptors/to_sqe.h"
#include "tasks/schedule.h"

namespace hcclsim {

// A task where it stands in its stream.
struct PlacedTask {
  StreamId stream = 0;
  uint64_t index = 0;  // descriptors before it in the stream
  const Segment* segment = nullptr;
  Task task;
  uint32_t producer_index = 0;  // of a doorbell's queue, before its requests
  uint64_t doorbell_order = 0;  // grows along each queue's doorbells
};

class UnpackedSchedule {
 public:
  // `schedule` must outlive this.
  UnpackedSchedule(const Schedule& schedule, Chip chip);

  const Resources& resources() const { return resources_; }
  Chip chip() const { return chip_; }
  // Those with tasks, by rank and number.
  const std::vector<StreamId>& streams() const { return streams_; }

  // Visits the stream's tasks in order, the simulator's own steps among them, until `visit` says
  // no.
  bool Walk(StreamId stream, const std::function<bool(const PlacedTask&)>& visit) const;

  // Needs IsDescriptor(placed.task.kind). A direct send whose requests fit no WQE gets zeros.
  Descriptor DescriptorOf(const PlacedTask& placed) const;
  // The descriptor that a finding names.
  absl::StatusOr<Descriptor> DescriptorAt(StreamId stream, uint64_t index) const;

  // The SQE of a descriptor; fails as ToSqe does. Of `context`, the schedule decides what belongs
  // to a doorbell's queue and requests.
  absl::StatusOr<encoding::Bytes> SqeOf(const PlacedTask& placed, SqeContext context) const;
  // The WQEs behind a doorbell. Those of RDMA have no known layout.
  absl::StatusOr<encoding::Bytes> WqesOf(const PlacedTask& placed) const;

 private:
  struct Piece {
    const Segment* segment = nullptr;
    Run run;
  };
  struct StreamParts {
    std::vector<Piece> pieces;
    std::vector<std::pair<uint32_t, uint64_t>> doorbells;  // the producer index and order of each
  };

  Descriptor DoorbellOf(const PlacedTask& placed) const;

  const Resources& resources_;
  Chip chip_;
  std::vector<StreamId> streams_;
  std::vector<StreamParts> parts_;     // by StreamId
  std::vector<Transport> reached_by_;  // by NotifyId
};

// The parameters that one rank passed to a call, which must have a claim.
CollOpParams ParamsOf(const Resources& resources, const Call& call);

}  // namespace hcclsim
