#include "hccl/algorithms/whole_call/phases.h"

#include <bit>

namespace hcclsim::whole_call {
namespace {

using enum ThreadStep::Kind;

// The copies of `member`'s slice in every row.
void AddRows(std::vector<Copy>& copies, const Slices& slices, uint32_t member, const Placement& to,
             const Placement& from) {
  for (uint32_t row = 0; row < slices.rows; ++row) {
    copies.push_back({to(member, row), from(member, row), slices.bytes(member)});
  }
}

void CopyRows(const Team& team, uint32_t thread, const Slices& slices, uint32_t member,
              const Placement& to, const Placement& from) {
  for (uint32_t row = 0; row < slices.rows; ++row) {
    team.plan.LocalCopy(thread, {to(member, row), from(member, row), slices.bytes(member)});
  }
}

uint32_t LayersOf(const Team& team) { return team.both_layers ? 2 : 1; }

// Moves `copies` with `member` in both directions, on one thread for each layer.
void SwapOnLayers(const Team& team, uint32_t thread, ThreadStep::Kind move, uint32_t member,
                  std::span<const Copy> copies) {
  std::vector<Copy> parts;
  for (uint32_t layer = 0; layer < LayersOf(team); ++layer) {
    parts.clear();
    for (const Copy& copy : copies) {
      const EvenCut cut(copy.bytes, LayersOf(team), team.plan.element());
      const uint64_t offset = cut.Offset(layer);
      parts.push_back({copy.dst + offset, copy.src + offset, cut.Bytes(layer)});
    }
    const Peer peer = {team.PositionOf(member), team.over_switch || layer > 0};
    team.plan.Exchange(thread + layer, move, peer, peer, parts);
  }
}

// The step of NHR in which a member deals with those `distance` away moves the slices `first`,
// `first` - 2 * distance, and so on.
std::vector<uint32_t> NhrSlices(const Team& team, uint32_t first, uint32_t distance) {
  std::vector<uint32_t> members((team.size - 1 + distance) / (2 * distance));
  for (uint32_t index = 0; index < members.size(); ++index) {
    members[index] = (first + 2 * team.size - 2 * distance * index) % team.size;
  }
  return members;
}

std::vector<Copy> NhrCopies(const Slices& slices, std::span<const uint32_t> members,
                            const Placement& to, const Placement& from) {
  std::vector<Copy> copies;
  for (const uint32_t member : members) AddRows(copies, slices, member, to, from);
  return copies;
}

void NhrGatherStep(const Team& team, const Slices& slices, uint32_t distance) {
  team.plan.Exchange(
      team.main_thread, kWrite, team.PeerOf(team.me + distance),
      team.PeerOf(team.me + team.size - distance),
      NhrCopies(slices, NhrSlices(team, team.me, distance), slices.staged, slices.staged));
}

uint32_t FarthestNhrDistance(const Team& team) { return std::bit_floor(team.size - 1); }

}  // namespace

Team Everyone(ThreadPlan& plan) { return {.plan = plan, .size = plan.ranks(), .me = plan.seat()}; }

Team EveryoneForNhr(ThreadPlan& plan) {
  Team team = Everyone(plan);
  team.over_switch = plan.call().several_servers;
  return team;
}

Placement CutAt(Place start, EvenCut cut) {
  return [=](uint32_t member, uint32_t) { return start + cut.Offset(member); };
}

Placement SlotsAt(Place start, uint64_t member_stride, uint64_t row_stride) {
  return [=](uint32_t member, uint32_t row) {
    return start + member * member_stride + row * row_stride;
  };
}

std::function<uint64_t(uint32_t)> BytesOf(EvenCut cut) {
  return [cut](uint32_t member) { return cut.Bytes(member); };
}

std::function<uint64_t(uint32_t)> BytesOf(uint64_t each) {
  return [each](uint32_t) { return each; };
}

void MeshReduceScatter(const Team& team, const Slices& slices, bool main_thread_sends) {
  ThreadPlan& plan = team.plan;
  const uint32_t first_sender = main_thread_sends && team.size > 1 ? 0 : 1;
  const uint32_t workers = first_sender + (team.size - 1) * LayersOf(team) - 1;
  plan.Fork(team.main_thread, workers);
  for (uint32_t j = 1; j < team.size; ++j) {
    const uint32_t owner = (team.me + j) % team.size;
    std::vector<Copy> copies;
    AddRows(
        copies, slices, owner, [&](uint32_t, uint32_t row) { return slices.staged(j - 1, row); },
        slices.source);
    SwapOnLayers(team, team.main_thread + first_sender + (j - 1) * LayersOf(team), kWrite, owner,
                 copies);
  }
  plan.Join(team.main_thread, workers);
  for (uint32_t row = 0; row < slices.rows; ++row) {
    const Place sum = slices.target(team.me, row);
    plan.LocalCopy(team.main_thread, {sum, slices.source(team.me, row), slices.bytes(team.me)});
    for (uint32_t slot = 0; slot + 1 < team.size; ++slot) {
      plan.LocalReduce(team.main_thread, {sum, slices.staged(slot, row), slices.bytes(team.me)});
    }
  }
}

void MeshAllGather(const Team& team, const Slices& slices) {
  CopyRows(team, team.main_thread, slices, team.me, slices.target, slices.source);
  if (slices.target(team.me, 0) != slices.staged(team.me, 0)) {
    CopyRows(team, team.main_thread, slices, team.me, slices.staged, slices.source);
  }
  if (team.size == 1) return;
  const uint32_t workers = (team.size - 1) * LayersOf(team) - 1;
  team.plan.Fork(team.main_thread, workers);
  for (uint32_t j = 1; j < team.size; ++j) {
    const uint32_t owner = (team.me + j) % team.size;
    std::vector<Copy> copies;
    AddRows(copies, slices, owner, slices.target, slices.staged);
    SwapOnLayers(team, team.main_thread + (j - 1) * LayersOf(team), kRead, owner, copies);
  }
  team.plan.Join(team.main_thread, workers);
}

void MeshScatter(const Team& team, uint32_t root, const Slices& slices) {
  ThreadPlan& plan = team.plan;
  const uint32_t workers = std::max(team.size, 2U) - 2;
  if (team.me == root) CopyRows(team, team.main_thread, slices, root, slices.target, slices.source);
  plan.Fork(team.main_thread, workers);
  if (team.me != root) plan.LetAccess(team.main_thread, team.PeerOf(root));
  for (uint32_t member = 0, thread = team.main_thread; team.me == root && member < team.size;
       ++member) {
    if (member == root) continue;
    std::vector<Copy> copies;
    AddRows(copies, slices, member, slices.staged, slices.source);
    plan.Exchange(thread++, kWrite, team.PeerOf(member), std::nullopt, copies);
  }
  plan.Join(team.main_thread, workers);
  if (team.me != root) {
    CopyRows(team, team.main_thread, slices, team.me, slices.target, slices.staged);
  }
}

void NhrReduceScatter(const Team& team, const Slices& slices) {
  // What the first step sends goes straight from the source.
  std::vector<bool> sent_first(team.size);
  for (const uint32_t member : NhrSlices(team, team.me + team.size - 1, 1)) {
    sent_first[member] = true;
  }
  for (uint32_t member = 0; member < team.size; ++member) {
    if (sent_first[member]) continue;
    CopyRows(team, team.main_thread, slices, member, slices.staged, slices.source);
  }
  for (uint32_t distance = 1; distance < team.size; distance *= 2) {
    const uint32_t to = team.me + team.size - distance;
    team.plan.Exchange(team.main_thread, kWriteReduce, team.PeerOf(to),
                       team.PeerOf(team.me + distance),
                       NhrCopies(slices, NhrSlices(team, to, distance), slices.staged,
                                 distance == 1 ? slices.source : slices.staged));
  }
  CopyRows(team, team.main_thread, slices, team.me, slices.target, slices.staged);
}

void NhrAllGatherInPlace(const Team& team, const Slices& slices) {
  for (uint32_t distance = FarthestNhrDistance(team); distance > 0; distance /= 2) {
    NhrGatherStep(team, slices, distance);
  }
}

// The last step reads straight into the output, while a second thread copies the rest there.
void NhrAllGather(const Team& team, const Slices& slices) {
  ThreadPlan& plan = team.plan;
  const uint32_t before = team.me + team.size - 1;
  const bool to_output = slices.target(team.me, 0).space == Space::kOutput;
  std::vector<uint32_t> read_last = NhrSlices(team, before, 1);
  if (!to_output || read_last.size() < 2) read_last.clear();
  std::vector<bool> needs_copy(team.size, true);
  for (const uint32_t member : read_last) needs_copy[member] = false;
  if (slices.source(team.me, 0) == slices.target(team.me, 0)) needs_copy[team.me] = false;

  plan.Fork(team.main_thread, 1);
  CopyRows(team, team.main_thread, slices, team.me, slices.staged, slices.source);
  for (uint32_t distance = FarthestNhrDistance(team); distance > (read_last.empty() ? 0 : 1);
       distance /= 2) {
    NhrGatherStep(team, slices, distance);
  }
  const uint32_t copier = team.main_thread + (read_last.empty() ? 0 : 1);
  if (!read_last.empty()) plan.Sync(kRelease, team.main_thread, copier, 1);
  for (uint32_t member = 0; member < team.size; ++member) {
    if (needs_copy[member]) CopyRows(team, copier, slices, member, slices.target, slices.staged);
  }
  if (!read_last.empty()) {
    plan.Exchange(team.main_thread, kRead, team.PeerOf(before), team.PeerOf(team.me + 1),
                  NhrCopies(slices, read_last, slices.target, slices.staged));
  }
  plan.Join(team.main_thread, 1);
}

void NhrScatter(const Team& team, uint32_t root, const Slices& slices) {
  for (uint32_t member = 0; team.me == root && member < team.size; ++member) {
    CopyRows(team, team.main_thread, slices, member, slices.staged, slices.source);
  }
  const uint32_t depth = (root + team.size - team.me) % team.size;
  for (uint32_t distance = 1; distance < team.size; distance *= 2) {
    if (depth >= distance && depth < 2 * distance) {
      team.plan.LetAccess(team.main_thread, team.PeerOf(team.me + distance));
    }
    if (depth >= distance || depth + distance >= team.size) continue;
    std::vector<uint32_t> members;
    for (uint32_t below = depth + distance; below < team.size; below += 2 * distance) {
      members.push_back((root + team.size - below) % team.size);
    }
    team.plan.Exchange(team.main_thread, kWrite, team.PeerOf(members.front()), std::nullopt,
                       NhrCopies(slices, members, slices.staged, slices.staged));
  }
  CopyRows(team, team.main_thread, slices, team.me, slices.target, slices.staged);
}

void InPasses(ThreadPlan& plan, uint64_t bytes, uint64_t most,
              absl::FunctionRef<void(uint64_t offset, uint64_t bytes)> pass) {
  const uint64_t unit = most >= 128 ? 128 : plan.element();
  most = most / unit * unit;
  if (most == 0) {
    plan.Overflow();
    return;
  }
  plan.passes = (bytes + most - 1) / most;
  for (uint64_t offset = 0; offset < bytes; offset += most) {
    pass(offset, std::min(most, bytes - offset));
    if (plan.only_first_pass) return;
  }
}

}  // namespace hcclsim::whole_call
