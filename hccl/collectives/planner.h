// Plans one member's part in one pass of a call: the chunk, the levels, and the staging.
#pragma once

#include <memory>

#include "hccl/collectives/layout.h"
#include "hccl/collectives/selection.h"

namespace hcclsim {

// Whether an operator moves blocks between pairs of members.
inline bool Swaps(OpType op) { return op == OpType::kAllToAll || HasMatrix(op); }

// Whether a call can be planned with `options` at all.
absl::Status ValidateOptions(const Collective& collective, Rank ranks, const BuildOptions& options);
// It refers to all of its arguments but `options`.
Plan::Setting SettingOf(const ScheduleBuilder& builder, const Collective& collective,
                        const std::vector<Rank>& ranks, const BuildOptions& options,
                        ExpansionMode mode);

class Planner {
 public:
  Planner(const Collective& collective, const Topology& topology, std::vector<Stage> stages,
          Plan::Setting setting);

  // Zero-copy, and the output is large enough to work in.
  bool works_in_output() const { return works_in_output_; }
  uint64_t passes() const { return (longest_ + chunk_ - 1) / chunk_; }
  // Makes the chunk smaller, for a plan that overflows the scratch space. False if it cannot be.
  bool Shrink();

  void StartPass(uint64_t pass);
  // Valid until the next call, as are the layouts.
  Plan& PlanFor(Rank position);
  Layouts layouts() const;

 private:
  bool ByBlocks() const { return !blocks_.empty(); }
  Group GroupAt(const Stage& stage, Rank position, Extent range);
  bool OnRootsSide(Rank position, size_t first_stage, size_t end_stage) const;
  void PlanWhole(Rank position, size_t stage, Extent range);
  void PlanBlocks(Rank position, size_t stage, size_t first_block, size_t blocks);
  void PlanSwap(Rank position);

  const Collective& collective_;
  const Topology& topology_;
  std::vector<Stage>
      stages_;  // for an operator by blocks, in the order in which a scatter runs them
  Plan plan_;
  bool works_in_output_ = false;
  bool overlaps_staging_ = false;
  std::optional<BlockMatrix> matrix_;
  std::vector<Extent> blocks_;      // by position, in the caller's vector
  std::vector<Rank> block_order_;   // positions, in the order of their blocks in the work vector
  std::vector<uint32_t> place_of_;  // the inverse
  uint64_t longest_ = 0;            // bytes of the vector, or of its longest block
  uint64_t chunk_ = 1;              // how many of them a pass takes

  uint64_t pass_offset_ = 0;
  uint64_t pass_bytes_ = 0;
  std::vector<uint64_t> bounds_;  // of this pass's blocks in the work vector
  Layout identity_;
  Layout vector_layout_;
  Layout block_layout_;
};

}  // namespace hcclsim
