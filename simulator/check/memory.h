// Every buffer as stretches of bytes, each with its value and its latest accesses.
//
// The accesses to a byte fall into groups: one write, or reads, or atomic reduces of one sort.
// Those of a group need no order among themselves, and each must follow all of the group before.
// That is all there is to check, since older groups follow by transitivity.
#pragma once

#include <optional>

#include "simulator/check/orderings.h"
#include "simulator/check/range_maps.h"
#include "simulator/check/values.h"

namespace hcclsim::check {

// A node, or Memory::kList plus an index into its lists, which share their tails and never change.
using Group = uint32_t;

struct Sort {
  Use use = Use::kWrite;
  DataType dtype = DataType::kInvalid;
  ReduceOp reduce = ReduceOp::kInvalid;

  friend bool operator==(const Sort&, const Sort&) = default;
};

// A stretch of a buffer. It reaches to the start of the next.
struct Cell {
  Value at_zero;  // its value, continued back to offset 0, so that a split changes nothing
  Group previous = kNoNode;
  Group current = kNoNode;
  Sort sort;
};

// Ranges here are of storage (see Resources::StorageOf), and not empty.
class Memory {
 public:
  Memory(OrderGraph& graph, Orderings& orderings, const Resources& resources)
      : graph_(graph),
        orderings_(orderings),
        resources_(resources),
        homes_(resources.ranks, kNoId) {}

  void Grow() { cells_.Grow(resources_.buffers.size()); }
  // The lane on which the rank's work is expected to join.
  void SetHome(Rank rank, Lane lane) { homes_[rank] = lane; }

  // Gives the node that wrote the first byte, if it is known to be before `node`.
  Node Read(Range range, Node node, Pieces& pieces);
  void Write(Address address, const Pieces& pieces, Node node);
  // `pieces` is the outcome. `order` says how much the order among such reduces matters, if at all.
  void ReduceInto(Address address, const Pieces& pieces, Node node, const Task& task,
                  std::optional<Need> order);

  // These count as no access.
  void Peek(Range range, Pieces& pieces);
  Node LastWriter(Address address);

  size_t CountCells();
  void DropUnusedGroups();
  void ForEachNode(NodeVisitor visit);
  void ForEachValue(ValueVisitor visit);

 private:
  static constexpr Group kList = 1U << 31;
  struct Member {
    Node node : 31;
    bool stands_for_rest : 1;  // not an access, but a node that all of `rest` is before
    Group rest;
  };

  // Its map in `cells_`, which starts as one unwritten cell.
  BufferId MapOf(Address address);
  // Splits cells at both ends of `range` and calls visit(cell, offset, bytes) for each inside it.
  template <typename Visit>
  void ForEachCell(Range range, Visit visit);
  Node Newest(Group group) const;
  Group With(Group group, Node node);
  bool RequireAfter(Group group, Node node, Address address);
  bool AllBefore(Group group, Node node);
  Group Summarised(Group group, Address address);
  bool Join(Cell& cell, Sort sort, Node node, Address address);

  OrderGraph& graph_;
  Orderings& orderings_;
  const Resources& resources_;
  RangeMaps<Cell> cells_;  // by buffer
  std::vector<Lane> homes_;
  Arena<Member> members_;
  std::pair<Group, Node> last_proved_;  // neighbouring cells often share a group
};

}  // namespace hcclsim::check
