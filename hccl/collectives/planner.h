// Turns a call and its chosen algorithms into one plan for each member and pass.
//
// HCCL works in a staging buffer of fixed size. The planner therefore cuts the caller's data into
// chunks that fit it, and one *pass* moves one chunk: copy in, run the algorithms, copy out. The
// staged data of a pass is the *work vector*. There are three kinds of operator:
//
// - AllReduce, Reduce and Broadcast have one vector. Each level of the cluster (server, super-pod,
//   cluster) cuts it into slices and hands one slice to the next level.
// - AllGather, ReduceScatter and Scatter have a block for each rank. A pass takes one chunk of
//   every block, and orders the blocks so that each level finds its share in one run.
// - AlltoAll and the operators with a matrix exchange blocks between pairs. Their algorithms stage
//   and loop by themselves, so they have a single pass.
#pragma once

#include <memory>

#include "hccl/collectives/layout.h"
#include "hccl/collectives/selection.h"

namespace hcclsim {

// Whether an operator moves blocks between pairs of members.
inline bool ExchangesBlocks(OpType op) { return op == OpType::kAllToAll || HasMatrix(op); }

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

  Staging staging() const { return staging_; }
  uint64_t passes() const { return (longest_ + chunk_ - 1) / chunk_; }
  // For a plan that overflows the scratch space. False if the chunk cannot be smaller.
  bool HalveChunk();

  void StartPass(uint64_t pass);
  // Valid until the next call, as are the layouts.
  Plan& PlanFor(Rank position);
  Layouts layouts() const;

 private:
  bool HasBlockPerRank() const { return !blocks_.empty(); }
  void OrderBlocks();
  Group GroupAt(const Stage& stage, Rank position, Extent range);
  bool SharesRootsCoordinates(Rank position, size_t first_stage, size_t end_stage) const;
  void PlanVector(Rank position, size_t stage, Extent range);
  void PlanAllReduceInBothHalves(Rank position, Extent whole);
  void PlanBlocks(Rank position, size_t stage, size_t first_block, size_t blocks);
  void PlanExchange(Rank position);
  uint64_t LargestChunk() const;
  uint64_t PlaceOfOwnSlice(uint64_t offset) const;

  const Collective& collective_;
  const Topology& topology_;
  // With a block for each rank, they are in the order in which a scatter runs them.
  std::vector<Stage> stages_;
  Plan plan_;
  Staging staging_ = Staging::kAround;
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
