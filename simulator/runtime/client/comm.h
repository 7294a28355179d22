// What a process knows of its rank in a communicator.
#pragma once

#include <hccl/hccl_comm.h>
#include <hccl/hccl_rank_graph.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

#include "simulator/runtime/client/link.h"

namespace hcclsim::client {

struct Comm {
  uint64_t member = 0;  // the simulator's handle
  uint32_t rank = 0;
  int32_t device = 0;  // that was current when it joined
  std::string name;
  std::string algorithm;  // HCCL_ALGO as it is in force
  HcclOpExpansionMode mode = HCCL_OP_EXPANSION_MODE_INVALID;
  wire::Wiring wiring;
  std::vector<Seat> seats;  // of every rank

  std::mutex mutex;  // for all below
  std::map<std::pair<std::string, CommEngine>, std::vector<char>> contexts;
  std::map<std::pair<std::string_view, uint32_t>, std::vector<uint32_t>>
      lists;  // by query and layer
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, CommLink> links;
  void* barrier_memory = nullptr;

  uint32_t ranks() const { return static_cast<uint32_t>(seats.size()); }
};

// Null, with the reason printed, for a handle that is no live communicator.
std::shared_ptr<Comm> FindComm(std::string_view caller, HcclComm handle);

// Whether `pointer` lies in a context of an engine that runs on the device.
bool IsDeviceContext(const void* pointer);

// Calls `use` with the communicator locked, unless it is null or an argument is not `given`.
template <typename Use>
HcclResult WithComm(const char* caller, HcclComm handle, std::initializer_list<bool> given,
                    Use use) {
  const std::shared_ptr<Comm> comm = FindComm(caller, handle);
  if (comm == nullptr) return HCCL_E_PTR;
  if (std::ranges::count(given, false) > 0) return NullArgument(caller).hccl();
  const std::lock_guard lock(comm->mutex);
  return use(*comm);
}

// The layer of the rank graph that gave `endpoint` for `rank`; empty if none did.
std::optional<uint32_t> LayerOfEndpoint(const Comm& comm, uint32_t rank,
                                        const EndpointDesc& endpoint);

}  // namespace hcclsim::client
