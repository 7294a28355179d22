// The primitives that work on one vector: all but AlltoAll and the operators with a matrix.
#pragma once

#include "hccl/algorithms/algorithm.h"
#include "hccl/synthesis/plan_source.h"

namespace hcclsim::synthesis {

// Where the data goes in a phase that copies. A phase that reduces is its mirror image.
enum class Spread : uint8_t {
  kSlicesToAll,    // AllGather, ReduceScatter
  kWholeFromRoot,  // Broadcast, Reduce
  kSlicesFromRoot  // Scatter
};

struct VectorPhase {
  Spread spread = Spread::kSlicesToAll;
  bool reduces = false;  // its source must then be mirrored
  // Whether a member's own data may go straight from its input, where the link allows that.
  bool reads_input = false;
  bool aligns_transfers = false;  // cuts off an unaligned start, which would slow all that follows
};

Primitive PrimitiveOf(VectorPhase phase, std::shared_ptr<const PlanSource> source);

}  // namespace hcclsim::synthesis
