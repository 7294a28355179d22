// MSCCL XML: an algorithm in chunks, which becomes a schedule once it is given a size.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hccl/cluster/cluster.h"
#include "tasks/schedule.h"

namespace hcclsim {

struct MscclProgram {
  enum class Memory : uint8_t { kInput, kOutput, kScratch };
  struct Chunk {
    Memory memory = Memory::kInput;
    uint64_t index = 0;
  };
  // It takes a message if it `receives`, adds `src` if it has one, stores in `dst` if it has one,
  // and passes the outcome on if it `sends`.
  struct Step {
    uint32_t line = 0;
    bool receives = false;
    bool sends = false;
    bool accumulates = false;  // `dst` is an operand too
    std::optional<Chunk> src;
    std::optional<Chunk> dst;
    uint64_t chunks = 0;
    std::optional<std::pair<uint32_t, uint64_t>> dependency;  // a thread block and its step
    bool publishes = false;
  };
  struct ThreadBlock {
    uint32_t line = 0;
    std::optional<Rank> send_peer;
    std::optional<Rank> receive_peer;
    uint64_t channel = 0;
    std::vector<Step> steps;
  };
  struct Gpu {
    std::array<uint64_t, 3> chunks = {};  // by Memory
    std::vector<ThreadBlock> blocks;
    std::vector<Step> copies;  // from input to output, before any block starts
  };

  std::string name;
  std::optional<OpType> op;  // empty for a collective whose result is not known here
  uint64_t chunks = 0;       // in the larger of input and output
  bool in_place = false;     // which of the two it is written for; both may be set
  bool out_of_place = false;
  std::vector<Gpu> gpus;

  Rank ranks() const { return static_cast<Rank>(gpus.size()); }
  // The elements of one chunk are Collective::count divided by this.
  uint64_t ChunksInCount() const;
};

absl::StatusOr<MscclProgram> ReadMsccl(std::string_view text);

// `collective` gives the size, type, reduction, root and placement; the operator is the program's.
absl::StatusOr<Schedule> ScheduleOfMsccl(const MscclProgram& program, Collective collective,
                                         const Cluster& cluster);

}  // namespace hcclsim
