// HCCL's algorithms, and the primitives that some of them borrow from others.
#pragma once

#include "hccl/algorithms/algorithm.h"

namespace hcclsim::algorithms {

// The registry: each line names the function, in a file of this folder, that makes one algorithm.
#define HCCLSIM_BUILT_IN_ALGORITHMS(ALGORITHM) \
  ALGORITHM(Ring)                              \
  ALGORITHM(DoubleRing)                        \
  ALGORITHM(MultiRing)                         \
  ALGORITHM(Mesh)                              \
  ALGORITHM(MeshOneShot)                       \
  ALGORITHM(MeshTwoShot)                       \
  ALGORITHM(Mesh2d)                            \
  ALGORITHM(Star)                              \
  ALGORITHM(Rhd)                               \
  ALGORITHM(RecursiveDoubling)                 \
  ALGORITHM(Nhr)                               \
  ALGORITHM(Nb)                                \
  ALGORITHM(NhrV1)                             \
  ALGORITHM(Ahc)                               \
  ALGORITHM(Pipeline)                          \
  ALGORITHM(Parallel)                          \
  ALGORITHM(Pairwise)                          \
  ALGORITHM(Grouped)                           \
  ALGORITHM(TwoLevel)                          \
  ALGORITHM(UbMesh)                            \
  ALGORITHM(UbOneShot)                         \
  ALGORITHM(UbTwoShot)                         \
  ALGORITHM(UbChunked)                         \
  ALGORITHM(UbNhr)                             \
  ALGORITHM(UbParallel)                        \
  ALGORITHM(UbSequence)

#define HCCLSIM_DECLARE(Make) Algorithm Make();
HCCLSIM_BUILT_IN_ALGORITHMS(HCCLSIM_DECLARE)
#undef HCCLSIM_DECLARE

void RingReduceScatter(const Group& group);
void RingAllGather(const Group& group);
void MeshReduceScatter(const Group& group);
void MeshAllGather(const Group& group);
void MeshAllToAll(const Swap& swap);
void PipelineAllToAll(const Swap& swap);
void NhrReduceScatter(const Group& group);
void NbReduceScatter(const Group& group);
void NbAllGather(const Group& group);
void TreeBroadcast(const Group& group);

}  // namespace hcclsim::algorithms
