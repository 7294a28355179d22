// An AllReduce with a process for each device.
//
//   mpicxx allreduce_mpi.cc $(hcclsim flags) -o allreduce_mpi
//   hcclsim exec --cluster a2:2x4 -- mpirun -n 8 ./allreduce_mpi
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include "allreduce_rank.h"

int main(int argc, char** argv) {
  int ranks = 0;
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  uint32_t devices = 0;
  HcclRootInfo info;
  MUST(aclInit(nullptr));
  MUST(aclrtGetDeviceCount(&devices));
  const int32_t device = rank % static_cast<int32_t>(devices);
  MUST(aclrtSetDevice(device));
  if (rank == 0) MUST(HcclGetRootInfo(&info));
  MPI_Bcast(&info, HCCL_ROOT_INFO_BYTES, MPI_CHAR, 0, MPI_COMM_WORLD);
  AllReduceOnRank(info, static_cast<uint32_t>(ranks), static_cast<uint32_t>(rank), device);
  MUST(aclFinalize());
  MPI_Finalize();
}
