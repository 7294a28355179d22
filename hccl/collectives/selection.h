// Turns BuildOptions::algorithm into the algorithms that run, by HCCL's rules where it leaves a
// choice. docs/algorithms.md lists the rules and their sources.
#pragma once

#include "hccl/collectives/collectives.h"
#include "hccl/collectives/topology.h"

namespace hcclsim {

struct Stage {
  static constexpr size_t kFlat = Topology::kLevels;

  size_t level = kFlat;
  const Algorithm* algorithm = nullptr;
};

struct Selection {
  Choice choice;
  std::vector<Stage> stages;  // one flat stage, or one for each level of more than one member
};

// Whether `algorithm` has the primitives that `op` needs of a level below the top.
bool ServesBelowTop(const Algorithm& algorithm, OpType op);
// Whether BuildOptions::algorithm is a name, or one for each level, and leaves HCCL no choice.
bool NamesAlgorithms(std::string_view text);

absl::StatusOr<Selection> Select(const Collective& collective, const Cluster& cluster,
                                 const Topology& topology, const BuildOptions& options);

// The algorithms that an HCCL_ALGO string names for an operator, in HCCL's spelling; empty where
// it names none.
struct LevelNames {
  std::string level1;
  std::string level2;
};
absl::StatusOr<LevelNames> ParseHcclAlgo(std::string_view text, OpType op);

// The operator's name in an HCCL_ALGO string; empty for those that it cannot configure.
std::string_view HcclAlgoOperator(OpType op);
// Whether HCCL on `chip` honours `name`, as HCCL_ALGO spells it, for `op` at `level`, 1 or 2.
bool HcclAccepts(Chip chip, OpType op, size_t level, std::string_view name);

// What HCCL picks with no HCCL_ALGO, or with the level algorithms `wanted`.
struct Pick {
  std::string flat;  // if not empty, the levels are unused
  std::array<std::string, Topology::kLevels> levels;
  std::string reason;
};
ExpansionMode DefaultMode(const Collective& collective, const Cluster& cluster,
                          const Topology& topology);
Pick PickLikeHccl(const Collective& collective, const Cluster& cluster, const Topology& topology,
                  ExpansionMode mode, const LevelNames& wanted);

}  // namespace hcclsim
