// The kernels that HCOMM runs on the vector cores of A2 and A3. A core is a thread, and thread 0 is
// the caller's stream. Each core reads its peers' CCL buffers and never writes to them.
#pragma once

#include "hccl/algorithms/whole_call/thread_plan.h"

namespace hcclsim::whole_call {

// Whether MeshVectorKernel has the operator.
bool HasVectorKernel(OpType op);
void MeshVectorKernel(ThreadPlan& plan);
// An AllReduce in which every member reads every whole vector.
void OneShotVectorKernel(ThreadPlan& plan);

}  // namespace hcclsim::whole_call
