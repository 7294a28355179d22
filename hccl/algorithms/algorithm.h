// An algorithm is a name and the primitives that it has. See ring.cc for a whole one.
#pragma once

#include <deque>
#include <functional>
#include <string>

#include "hccl/algorithms/group.h"
#include "hccl/algorithms/swap.h"

namespace hcclsim {

using Primitive = std::function<void(const Group&)>;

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
  // Calls Plan::Slot itself, so its chunks may have to be smaller than the buffer.
  bool uses_slots = false;

  // Whether it can run `op` by itself, flat over all ranks.
  bool Supports(OpType op) const;
};

class AlgorithmRegistry {
 public:
  // HCCL's algorithms. Copy it to add your own.
  static const AlgorithmRegistry& BuiltIn();

  // Fails if the name is taken, or is not made of letters, digits and '_'.
  absl::Status Add(Algorithm algorithm);
  // Letter case, '_' and '-' do not matter. Null if there is none.
  const Algorithm* Find(std::string_view name) const;
  const std::deque<Algorithm>& all() const { return algorithms_; }
  // "ring, mesh, ...": those that support `op`.
  std::string NamesFor(OpType op) const;

 private:
  std::deque<Algorithm> algorithms_;
};

}  // namespace hcclsim
