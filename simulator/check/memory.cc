#include "simulator/check/memory.h"

namespace hcclsim::check {

BufferId Memory::MapOf(Address address) {
  const BufferId buffer = BufferOf(address);
  if (cells_.IsEmpty(buffer)) cells_.Fill(buffer, {.at_zero = {BaseOf(buffer)}});
  return buffer;
}

template <typename Visit>
void Memory::ForEachCell(Range range, Visit visit) {
  const uint64_t offset = OffsetOf(range.address);
  cells_.ForEachIn(MapOf(range.address), offset, offset + range.bytes, visit);
}

Node Memory::Newest(Group group) const {
  if (group < kList) return group;
  const Member& member = members_[group - kList];
  return member.stands_for_rest ? Newest(member.rest) : member.node;
}

Group Memory::With(Group group, Node node) {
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

bool Memory::AllBefore(Group group, Node node) {
  for (; group >= kList; group = members_[group - kList].rest) {
    if (graph_.Ask(Newest(group), node) != Answer::kYes) return false;
  }
  return graph_.Ask(group, node) == Answer::kYes;
}

// In a mesh, p reduces are followed by p reads. If the owner's main stream has joined the first
// group, that one join can stand for it, which makes 2p questions of p squared.
Group Memory::Summarised(Group group, Address address) {
  constexpr int kLeastWorthwhile = 5;
  constexpr int kMostWaitsBack = 16;
  Group rest = group;
  for (int members = 1; members < kLeastWorthwhile; ++members) {
    if (rest < kList) return group;
    rest = members_[rest - kList].rest;
  }
  const Lane home = homes_[resources_.BufferAt(address).rank];
  if (home == kNoId) return group;
  // The join is the wait before the fork. The stream may have gone on to handshakes of its own.
  Node join = graph_.LatestWait(home);
  for (int back = 0; back < kMostWaitsBack && join != kNoNode &&
                     graph_.RankOf(graph_.SignalOf(join)) != graph_.RankOf(join);
       ++back) {
    join = graph_.WaitBefore(join);
  }
  if (!AllBefore(group, join)) return group;
  members_.push_back({join & (kList - 1), true, group});
  return kList + static_cast<Group>(members_.size() - 1);
}

bool Memory::Join(Cell& cell, Sort sort, Node node, Address address) {
  if (cell.sort != sort) {
    cell.previous = Summarised(std::exchange(cell.current, kNoNode), address);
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
    if (Join(cell, {Use::kRead}, node, base + offset) && pieces.empty()) {
      writer = Newest(cell.previous);
    }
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
    if (covered > 1) cells_.Join(BufferOf(address), start, start + piece.bytes);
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
  const Cell& cell = cells_.At(MapOf(address), OffsetOf(address));
  return Newest(cell.sort.use == Use::kRead ? cell.previous : cell.current);
}

size_t Memory::CountCells() {
  size_t cells = 0;
  cells_.ForEach([&](const Cell&) { ++cells; });
  return cells;
}

void Memory::DropUnusedGroups() {
  std::vector<bool> used(members_.size());
  cells_.ForEach([&](const Cell& cell) {
    for (Group group : {cell.previous, cell.current}) {
      for (; group >= kList && !used[group - kList]; group = members_[group - kList].rest) {
        used[group - kList] = true;
      }
    }
  });
  const Renumbering members(used);
  const auto renumber = [&](Group& group) {
    if (group >= kList) group = kList + members[group - kList];
  };
  for (uint32_t index = 0; index < used.size(); ++index) {
    if (!used[index]) continue;
    renumber(members_[index].rest);
    members_[members[index]] = members_[index];
  }
  members_.resize(members.kept());
  cells_.ForEach([&](Cell& cell) {
    renumber(cell.previous);
    renumber(cell.current);
  });
  last_proved_ = {};
}

void Memory::ForEachNode(NodeVisitor visit) {
  cells_.ForEach([&](Cell& cell) {
    if (cell.previous < kList) visit(cell.previous);
    if (cell.current < kList) visit(cell.current);
    if (IsSpoilt(cell.at_zero.form)) visit(cell.at_zero.call);
  });
  for (Member& member : members_) {
    Node node = member.node;
    visit(node);
    member.node = node & (kList - 1);
    if (member.rest < kList) visit(member.rest);
  }
}

void Memory::ForEachValue(ValueVisitor visit) {
  cells_.ForEach([&](const Cell& cell) { visit(cell.at_zero); });
}

}  // namespace hcclsim::check
