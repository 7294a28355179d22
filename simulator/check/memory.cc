#include "simulator/check/memory.h"

namespace hcclsim::check {

Memory::Cells& Memory::CellsOf(Address address) {
  Cells& cells = buffers_[BufferOf(address)];
  if (cells.empty()) cells[0].at_zero.origin = BaseOf(BufferOf(address));
  return cells;
}

template <typename Visit>
void Memory::ForEachCell(Range range, Visit visit) {
  Cells& cells = CellsOf(range.address);
  uint64_t offset = OffsetOf(range.address);
  const uint64_t end = offset + range.bytes;
  auto next = cells.upper_bound(offset);
  auto cell = std::prev(next);
  if (cell->first != offset) cell = cells.insert(next, {offset, cell->second});
  for (; offset < end; cell = next) {
    next = std::next(cell);
    if (next == cells.end() || next->first > end) {
      next = cells.insert(next, {end, cell->second});
      cell = std::prev(next);
    }
    visit(cell->second, offset, next->first - offset);
    offset = next->first;
  }
}

Node Memory::Newest(Group group) const {
  if (group < kList) return group;
  const Member& member = members_[group - kList];
  return member.stands_for_rest ? Newest(member.rest) : member.node;
}

Memory::Group Memory::With(Group group, Node node) {
  // What follows `node` follows the earlier nodes of its lane too.
  if (group != kNoNode && graph_.LaneOf(Newest(group)) == graph_.LaneOf(node)) {
    group = group < kList ? kNoNode : members_[group - kList].rest;
  }
  if (group == kNoNode) return node;
  if (members_.empty() || members_.back().node != node || members_.back().rest != group) {
    members_.push_back({node & (kList - 1), false, group});
  }
  return kList + static_cast<Group>(members_.size() - 1);
}

bool Memory::RequireAfter(Group group, Node node, Address address) {
  const std::pair question(group, node);
  if (question == last_proved_) return true;
  bool proved = true;
  while (group >= kList) {
    const Member member = members_[group - kList];
    group = member.rest;
    if (!member.stands_for_rest) {
      proved = orderings_.Require({member.node, node, Need::kAccesses, address}) && proved;
    } else if (graph_.Ask(member.node, node) == Answer::kYes) {
      group = kNoNode;
    }
  }
  proved = orderings_.Require({group, node, Need::kAccesses, address}) && proved;
  if (proved) last_proved_ = question;
  return proved;
}

// In a mesh, p reduces are followed by p reads. If the owner's main stream has joined the first
// group, that one join can stand for it, which makes 2p questions of p squared.
Memory::Group Memory::Summarised(Group group, Node node, Address address) {
  constexpr int kLeastWorthwhile = 3;
  Group rest = group;
  for (int members = 1; members < kLeastWorthwhile; ++members) {
    if (rest < kList) return group;
    rest = members_[rest - kList].rest;
  }
  const Lane home = homes_[resources_.BufferAt(address).rank];
  const Node join = home == kNoId ? kNoNode : graph_.LatestWait(home);
  if (join < Newest(group) || graph_.Ask(join, node) != Answer::kYes) return group;
  for (rest = group; rest != kNoNode; rest = rest < kList ? kNoNode : members_[rest - kList].rest) {
    if (graph_.Ask(Newest(rest), join) != Answer::kYes) return group;
  }
  members_.push_back({join & (kList - 1), true, group});
  return kList + static_cast<Group>(members_.size() - 1);
}

bool Memory::Join(Cell& cell, Sort sort, Node node, Address address) {
  if (cell.sort != sort) {
    cell.previous = Summarised(std::exchange(cell.current, kNoNode), node, address);
    cell.sort = sort;
  }
  cell.current = With(cell.current, node);
  return RequireAfter(cell.previous, node, address);
}

Node Memory::Read(Range range, Node node, Pieces& pieces) {
  const Address base = BaseOf(BufferOf(range.address));
  Node writer = kNoNode;
  pieces.clear();
  ForEachCell(range, [&](Cell& cell, uint64_t offset, uint64_t bytes) {
    if (Join(cell, {Use::kRead}, node, base + offset) && pieces.empty())
      writer = Newest(cell.previous);
    Append(pieces, {cell.at_zero + offset, bytes});
  });
  return writer;
}

void Memory::Write(Address address, const Pieces& pieces, Node node) {
  const Address base = BaseOf(BufferOf(address));
  for (const Piece& piece : pieces) {
    const uint64_t start = OffsetOf(address);
    size_t covered = 0;
    ForEachCell({address, piece.bytes}, [&](Cell& cell, uint64_t offset, uint64_t) {
      RequireAfter(cell.current, node, base + offset);
      cell = {.at_zero = piece.value + -start, .current = node};
      ++covered;
    });
    if (covered > 1) {
      Cells& cells = CellsOf(address);
      cells.erase(cells.upper_bound(start), cells.find(start + piece.bytes));
    }
    address += piece.bytes;
  }
}

void Memory::ReduceInto(Address address, const Pieces& pieces, Node node, const Task& task,
                        std::optional<Need> order) {
  const Address base = BaseOf(BufferOf(address));
  const Sort sort{Use::kReduce, task.dtype, task.reduce};
  for (const Piece& piece : pieces) {
    ForEachCell({address, piece.bytes}, [&](Cell& cell, uint64_t offset, uint64_t) {
      if (order && cell.sort == sort &&
          !orderings_.ReportedReduces(resources_.BufferAt(base).rank, *order)) {
        orderings_.Require({Newest(cell.current), node, *order, base + offset});
      }
      Join(cell, sort, node, base + offset);
      cell.at_zero = piece.value + -OffsetOf(address);
    });
    address += piece.bytes;
  }
}

void Memory::Peek(Range range, Pieces& pieces) {
  pieces.clear();
  ForEachCell(range, [&](const Cell& cell, uint64_t offset, uint64_t bytes) {
    Append(pieces, {cell.at_zero + offset, bytes});
  });
}

Node Memory::LastWriter(Address address) {
  const Cell& cell = std::prev(CellsOf(address).upper_bound(OffsetOf(address)))->second;
  return Newest(cell.sort.use == Use::kRead ? cell.previous : cell.current);
}

}  // namespace hcclsim::check
