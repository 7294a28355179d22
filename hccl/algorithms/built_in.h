// HCCL's algorithms, and the primitives that some of them borrow from others.
#pragma once

#include "hccl/algorithms/algorithm.h"

namespace hcclsim::algorithms {

Algorithm Ring();
Algorithm DoubleRing();
Algorithm MultiRing();
Algorithm Mesh();
Algorithm MeshOneShot();
Algorithm MeshTwoShot();
Algorithm Mesh2d();
Algorithm Star();
Algorithm Rhd();
Algorithm RecursiveDoubling();
Algorithm Nhr();
Algorithm Nb();
Algorithm NhrV1();
Algorithm Ahc();
Algorithm Pipeline();
Algorithm Parallel();
Algorithm Pairwise();
Algorithm Grouped();
Algorithm TwoLevel();

void RingReduceScatter(const Group& group);
void RingAllGather(const Group& group);
void MeshReduceScatter(const Group& group);
void MeshAllGather(const Group& group);
void MeshAllToAll(const Swap& swap);
void NhrReduceScatter(const Group& group);
void NbReduceScatter(const Group& group);
void NbAllGather(const Group& group);
void TreeBroadcast(const Group& group);

}  // namespace hcclsim::algorithms
