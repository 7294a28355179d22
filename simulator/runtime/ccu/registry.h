// The resources of every die, the instances that hold them, and the kernels that are registered.
//
// An error is Unavailable for too few of a resource, Internal for a call out of order, OutOfRange
// for an unknown handle, Unimplemented for what the CCU cannot do, and else InvalidArgument.
#pragma once

#include <map>
#include <memory>

#include "simulator/runtime/ccu/kernel.h"
#include "tasks/enums.h"

namespace hcclsim::ccu {

using DieCounts = std::array<Counts, kDies>;

// What a communicator's own instance holds on each die, in a CCU mode.
Counts CountsOfMode(ExpansionMode mode);

class Registry {
 public:
  // What the die has left.
  const Counts& Left(Rank rank, uint32_t die) { return DieOf(rank, die).left; }
  absl::Status TakeChannel(Rank rank, uint32_t die);
  void ReturnChannel(Rank rank, uint32_t die) { --DieOf(rank, die).channels; }

  // With `picks_die`, a kernel goes to the die of its channels, whatever die it asks for.
  absl::StatusOr<uint64_t> CreateInstance(Rank rank, const DieCounts& counts, bool picks_die);
  absl::Status DestroyInstance(Rank rank, uint64_t instance);
  absl::StatusOr<Counts> CountsOf(Rank rank, uint64_t instance, uint32_t die);

  absl::StatusOr<uint64_t> Reserve(Rank rank, uint64_t instance, uint64_t die, Resource type,
                                   uint64_t count);
  absl::Status CheckReserved(Rank rank, uint64_t reservation, Resource type, uint64_t index);

  absl::Status BeginRound(Rank rank, uint64_t instance);
  absl::Status CheckRoundIsOpen(Rank rank, uint64_t instance);
  // `kernel` has its name, trace, rank, channels and the die that it asks for. If one instruction
  // is at fault, `culprit` becomes its site.
  absl::StatusOr<uint64_t> Register(uint64_t instance, Kernel kernel, uint32_t& culprit);
  // Forgets the kernels of the open round, if there is one.
  void AbortRound(Rank rank, uint64_t instance);
  absl::Status EndRound(Rank rank, uint64_t instance, uint32_t& culprit);

  // With `loaded`, only one whose round has ended.
  absl::StatusOr<std::shared_ptr<const Kernel>> FindKernel(Rank rank, uint64_t handle, bool loaded);

 private:
  struct Die {
    Counts left = {};
    uint64_t channels = 0;
  };
  // What an instance holds on one die.
  struct Pool {
    uint64_t id = 0;
    uint64_t event_bank = 0;
    Counts size = {};
    Counts reserved = {};
    Counts used = {};  // by the latest round; the instructions by all rounds
    uint32_t kernels = 0;
    uint32_t first_of_round = 0;
  };
  struct Instance {
    Rank rank = 0;
    bool picks_die = false;
    std::array<Pool, kDies> pools;
    bool round_is_open = false;
    std::vector<uint64_t> kernels;  // those of the open round stand last
    size_t loaded_kernels = 0;
    std::map<std::string, uint64_t> tag_banks;  // of the latest round
  };
  struct Reservation {
    uint64_t instance = 0;
    uint32_t die = 0;
    Resource type = kVariables;
    uint32_t count = 0;
    uint64_t bank = 0;
  };
  struct Registered {
    std::shared_ptr<const Kernel> kernel;
    bool loaded = false;
  };

  Die& DieOf(Rank rank, uint32_t die);
  absl::StatusOr<Instance*> FindInstance(Rank rank, uint64_t handle);
  absl::StatusOr<Shared> Bind(Instance& instance, const Kernel& kernel, const Name& name,
                              Resource type);
  absl::Status Place(Instance& instance, Kernel& kernel, uint32_t& culprit);
  absl::Status CheckTags(const Instance& instance, uint32_t& culprit) const;

  std::map<std::pair<Rank, uint32_t>, Die> dies_;
  std::map<uint64_t, Instance> instances_;
  std::map<uint64_t, Reservation> reservations_;
  std::map<uint64_t, Registered> kernels_;
  std::map<uint64_t, uint64_t> bank_of_channel_end_;
  uint64_t instances_made_ = 0;
  uint64_t kernels_made_ = 0;
  uint64_t banks_made_ = 0;
};

}  // namespace hcclsim::ccu
