// A registered kernel: its trace, with each name bound to a resource of the cluster.
#pragma once

#include <optional>

#include "simulator/runtime/ccu/trace.h"
#include "tasks/collective.h"

namespace hcclsim::ccu {

// A signal or a variable that outlives a launch, and that other kernels may use too.
struct Shared {
  Rank rank = 0;
  uint64_t bank = 0;  // with `index`, tells it from all others of its sort
  uint32_t index = 0;
  uint32_t room = 0;  // of an event: the ids from its own on that loop copies may step through
  bool private_to_kernel = false;
  std::string noun;    // "notify"
  std::string holder;  // "the channel to rank 2"

  std::string NameAt(uint32_t step) const {
    return fmt::format("CCU {} {} of {}", noun, index + step, holder);
  }
};

struct Channel {
  struct End {
    uint64_t handle = 0;
    std::string name;
  };

  Rank peer = 0;
  uint32_t die = 0;
  bool over_switch = false;
  End own_end;
  End peer_end;
};

struct Kernel {
  std::string name;
  Trace trace;
  Rank rank = 0;
  uint32_t die = 0;
  std::vector<Channel> channels;                 // by Trace::channels
  std::vector<Shared> signals;                   // by Trace::signals
  std::vector<std::optional<Shared>> variables;  // by Trace::registers; empty for its own

  uint64_t pool = 0;            // names what its instance holds on its die
  uint32_t ordinal = 0;         // among the kernels of that pool
  uint32_t first_of_round = 0;  // likewise
  uint64_t first_buffer = 0;    // in that pool
};

// The key to all memory of `rank`.
constexpr uint64_t TokenOf(Rank rank) {
  constexpr Field kValid{52, 1};
  constexpr Field kId{32, 20};
  constexpr uint32_t kScatter = 0x9E3779B1;
  return kValid.Word(1) | kId.Word(rank + 1) | uint32_t{(rank + 1) * kScatter};
}

}  // namespace hcclsim::ccu
