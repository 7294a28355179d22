// What a process knows of its rank in a communicator.
#pragma once

#include <hccl/hccl_rank_graph.h>

#include <map>
#include <memory>
#include <mutex>

#include "simulator/runtime/client/link.h"

namespace hcclsim::client {

struct Comm {
  struct Seat {
    uint32_t server = 0;
    uint32_t pod = 0;
    uint32_t device = 0;
  };

  uint64_t member = 0;  // the simulator's handle
  uint32_t rank = 0;
  std::string name;
  std::vector<Seat> seats;  // of every rank

  std::mutex mutex;  // for all below
  std::map<std::pair<std::string, CommEngine>, std::vector<char>> contexts;
  std::map<std::pair<std::string_view, uint32_t>, std::vector<uint32_t>>
      lists;  // by query and layer
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, CommLink> links;

  uint32_t ranks() const { return static_cast<uint32_t>(seats.size()); }
};

// Null, with the reason printed, for a handle that is no live communicator.
std::shared_ptr<Comm> FindComm(std::string_view caller, HcclComm handle);

}  // namespace hcclsim::client
