// An algorithm is the primitives that it has, and what it declares about them. Its name only
// selects it. See ring.cc for a whole one.
#pragma once

#include <deque>
#include <functional>
#include <string>

#include "hccl/algorithms/group.h"
#include "hccl/algorithms/swap.h"

namespace hcclsim {

class ThreadPlan;

using Primitive = std::function<void(const Group&)>;

// How an AlltoAll algorithm moves its blocks. A call's size is estimated from this.
enum class BlockRouting : uint8_t {
  kUnknown,           // It is taken to divide the staging buffer among all peers.
  kDirect,            // Straight to each receiver, and so a member without blocks does nothing.
  kDirectOneAtATime,  // The same, with all of the staging buffer for one peer.
  kRelayed,           // Through other members' staging buffers, even under zero-copy.
};

// Where `best` and `tune` try an algorithm as one level of a combination such as "mesh+nhr". Lower
// numbers are tried first and win ties; 0 means not there.
struct LevelOrder {
  uint32_t in_server = 0;
  uint32_t middle = 0;
  uint32_t top = 0;
  std::vector<Chip> server_chips;  // whose servers it suits; empty means all
};

// What HCCL calls an algorithm. A name is empty where HCCL cannot be told to use it.
struct HcclNames {
  std::string in_hccl_algo;
  std::string in_tuner;              // the "template" of the 950's tuner plugin
  std::string in_tuner_all_reduce;   // where AllReduce has another
  bool tuner_spans_servers = false;  // whether that template also runs on several servers
};

// Leave out what the algorithm does not do. Registering fills in what follows from the rest:
//   all_gather = reduce_scatter backwards      all_reduce = reduce_scatter, all_gather
//   gather     = scatter backwards             broadcast  = scatter, all_gather
//                                              reduce     = reduce_scatter, gather
struct Algorithm {
  std::string name;
  std::string summary;
  Primitive reduce_scatter;  // member i ends with the reduced slice i
  Primitive all_gather;      // member i starts with slice i
  Primitive all_reduce;      // of whole()
  Primitive scatter;         // from root(), slice i to member i
  Primitive gather;
  Primitive broadcast;
  Primitive reduce;
  std::function<void(const Swap&)> all_to_all;  // every block but a member's own
  // Stages a slice while the step before it runs, in place of one copy before and one after.
  bool overlaps_staging = false;
  std::vector<Chip> overlaps_staging_on;  // the same, on these chips only
  // Its ReduceScatter and AllGather are one step each, with whole slices. In one A2 server a member
  // then stages only its own slice, and peers reduce into it and read it there.
  bool stages_own_slice = false;
  // Calls Plan::Slot itself, so its chunks may have to be smaller than the buffer.
  bool uses_slots = false;
  // Reads Plan::Setting::split_ratio, so a search varies that ratio and outputs show it.
  bool uses_split_ratio = false;
  // Can run as a vector-core kernel. Where those are the default, another runs on the AI CPU.
  bool runs_on_vector_cores = false;
  // No algorithm has fewer transfers, so none is advised in its place for a call that is too large.
  bool has_fewest_transfers = false;
  BlockRouting block_routing = BlockRouting::kUnknown;
  LevelOrder level_order;
  HcclNames hccl_names;
  // In place of primitives: plans one member's whole call on threads of its own, with its own
  // staging and passes. Such an algorithm runs flat, and only on `whole_call_chip`.
  std::function<void(ThreadPlan&)> whole_call;
  std::vector<OpType> whole_call_operators;
  Chip whole_call_chip = Chip::k950;
  // With `overlaps_staging`, on A3: the first copies run at once, and AllReduce is a ReduceScatter
  // in the first half of the CCL buffer and an AllGather in the second.
  bool stages_as_a3_rings = false;
  // Plans a call in place of the primitives, where the vector cores of A2 or A3 run it flat.
  std::function<void(ThreadPlan&)> vector_kernel;

  // Whether it can run `op` by itself, flat over all ranks.
  bool Supports(OpType op) const;
};

class AlgorithmRegistry {
 public:
  // HCCL's algorithms. Copy it to add your own.
  static const AlgorithmRegistry& BuiltIn();

  // Fails if the name is taken, or is not made of letters, digits and '_'.
  absl::Status Add(Algorithm algorithm);
  // Letter case, '_' and '-' do not matter. A name of HCCL_ALGO, such as H-D_R, also finds one.
  // Null if there is none.
  const Algorithm* Find(std::string_view name) const;
  const std::deque<Algorithm>& all() const { return algorithms_; }
  // "ring, mesh, ...": those that support `op`.
  std::string NamesFor(OpType op) const;

 private:
  std::deque<Algorithm> algorithms_;
};

}  // namespace hcclsim
