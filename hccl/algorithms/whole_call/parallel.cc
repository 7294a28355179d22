// The 950's "Parallel": one part of the data takes the mesh first and NHR second, while the rest
// goes the other way round. The two teams run side by side, and meet after each stage.
#include <cmath>

#include "hccl/algorithms/built_in.h"
#include "hccl/algorithms/whole_call/grid.h"

namespace hcclsim::whole_call {
namespace {

using enum OpType;

// One pass. Its first part is the one that takes the mesh first.
struct Pass {
  uint64_t offset = 0;
  uint64_t first = 0;
  uint64_t second = 0;

  uint64_t second_offset() const { return offset + first; }
};

// The share of the first part that makes both teams equally busy, in eighths.
double SplitRatio(const Grid& grid) {
  const ThreadPlan::Call& call = grid.plan.call();
  const OpType op = call.collective.op;
  if (call.split_ratio) return *call.split_ratio;
  if (op == kScatter || grid.width == 1 || grid.height == 1) return 0.5;
  double mesh = 1;
  double clos = (grid.height - 1) / call.clos_ports;
  if (op != kAllGather) {
    constexpr double kLocalReduceCost = 1.05;
    mesh = (op == kBroadcast ? 1 : kLocalReduceCost) / grid.width;
    clos /= grid.height;
  }
  const double eighths = std::round(8 * clos / (clos + mesh));
  return std::clamp(eighths, 1.0, op == kAllGather ? 4.0 : 7.0) / 8;
}

uint64_t Ceiling(double value) { return static_cast<uint64_t>(std::ceil(value)); }

// Cuts the count into nearly equal passes of at most `most` bytes, and less if a pass would
// otherwise need more than the CCL buffer.
void InSplitPasses(const Grid& grid, uint64_t most, absl::FunctionRef<uint64_t(Pass)> ccl_bytes_of,
                   absl::FunctionRef<void(Pass)> run) {
  ThreadPlan& plan = grid.plan;
  const double ratio = SplitRatio(grid);
  const uint64_t element = plan.element();
  const auto split = [&](uint64_t offset, uint64_t count) {
    const auto first = static_cast<uint64_t>(ratio * static_cast<double>(count));
    return Pass{offset, first * element, (count - first) * element};
  };
  uint64_t most_count = std::max<uint64_t>(most / element, 1);
  while (most_count > 0 && ccl_bytes_of(split(0, most_count)) > plan.call().ccl_bytes) {
    most_count -= most_count / 64 + 1;
  }
  if (most_count == 0) {
    plan.Overflow();
    return;
  }
  plan.passes = (grid.block / element + most_count - 1) / most_count;
  // Broadcast rounds the room of its first part down, which can cost it one more pass.
  constexpr uint64_t kAlignment = 4096;
  uint64_t most_first = split(0, std::min(most_count, grid.block / element)).first;
  if (plan.collective().op == kBroadcast && most_first >= kAlignment) {
    most_first -= most_first % kAlignment;
  }
  for (uint64_t offset = 0, index = 0; offset < grid.block; ++index) {
    const uint64_t passes_left = index < plan.passes ? plan.passes - index : 1;
    const uint64_t count = (grid.block - offset) / element;
    Pass pass = split(offset, std::min(most_count, (count + passes_left - 1) / passes_left));
    if ((passes_left > 1 || pass.first > most_first) &&
        std::max(pass.first, pass.second) >= kAlignment) {
      pass = {offset, pass.first / kAlignment * kAlignment, pass.second / kAlignment * kAlignment};
    }
    run(pass);
    if (plan.only_first_pass) return;
    offset += pass.first + pass.second;
  }
}

// Runs a phase of each team, unless it has no bytes.
void Stage(const Grid& grid, uint64_t mesh_bytes, absl::FunctionRef<void()> mesh,
           uint64_t nhr_bytes, absl::FunctionRef<void()> nhr) {
  const std::array<uint32_t, 2> mains = {grid.server.main_thread, grid.column.main_thread};
  for (const uint32_t main : mains) grid.plan.Sync(ThreadStep::Kind::kFork, 0, main, 1);
  if (mesh_bytes > 0) mesh();
  if (nhr_bytes > 0) nhr();
  for (const uint32_t main : mains) grid.plan.Sync(ThreadStep::Kind::kJoin, 0, main, 1);
}

void AllGather(const Grid& grid) {
  const uint64_t w = grid.width;
  const uint64_t h = grid.height;
  const auto mesh_bytes = [&](Pass pass) { return std::max(pass.first, pass.second * h) * w; };
  const auto nhr_bytes = [&](Pass pass) { return std::max(pass.first * w, pass.second) * h; };
  const double first = SplitRatio(grid);
  const uint64_t slots = Ceiling(std::max(first, (1 - first) * grid.height) * grid.width) +
                         Ceiling(std::max(first * grid.width, 1 - first) * grid.height);
  const auto run = [&](Pass pass) {
    const auto [offset, a, b] = pass;
    const Place nhr_area = kCcl + mesh_bytes(pass);
    const Place output_a = kOutput + offset;
    const Place output_b = kOutput + pass.second_offset();
    const Slices mesh_a = {BytesOf(a), SlotsAt(kInput + offset, 0), SlotsAt(kCcl, a),
                           grid.BlocksOfServer(output_a)};
    const Slices nhr_b = {BytesOf(b), SlotsAt(kInput + pass.second_offset(), 0),
                          SlotsAt(nhr_area, b), grid.BlocksOfColumn(output_b)};
    const Slices nhr_a = {BytesOf(a), grid.BlocksByColumn(output_a), SlotsAt(nhr_area, a, a * h),
                          grid.BlocksByColumn(output_a), grid.width};
    const Slices mesh_b = {BytesOf(b), grid.BlocksByServer(output_b), SlotsAt(kCcl, b, b * w),
                           grid.BlocksByServer(output_b), grid.height};
    Stage(
        grid, a, [&] { MeshAllGather(grid.server, mesh_a); }, b,
        [&] { NhrAllGather(grid.column, nhr_b); });
    Stage(
        grid, b, [&] { MeshAllGather(grid.server, mesh_b); }, a,
        [&] { NhrAllGather(grid.column, nhr_a); });
  };
  InSplitPasses(
      grid, std::min(kMostUbBytes, grid.plan.call().ccl_bytes / 128 / slots * 128),
      [&](Pass pass) { return mesh_bytes(pass) + nhr_bytes(pass); }, run);
}

void ReduceScatter(const Grid& grid) {
  const uint64_t w = grid.width;
  const uint64_t h = grid.height;
  const double first = SplitRatio(grid);
  const double ranks = grid.plan.ranks();
  const uint64_t slots = Ceiling(first * ranks) + Ceiling(first * grid.height) +
                         Ceiling((1 - first) * ranks) + Ceiling((1 - first) * grid.width);
  const auto run = [&](Pass pass) {
    const auto [offset, a, b] = pass;
    // Each server's row has the slots where operands land, and then one for their sum.
    const Place sums_a = kCcl + (w - 1) * a;
    const Place area_b = kCcl + w * h * a;
    const Slices mesh_a = {BytesOf(a), grid.BlocksByServer(kInput + offset),
                           SlotsAt(kCcl, a, a * w), SlotsAt(sums_a, 0, a * w), grid.height};
    const Slices nhr_b = {BytesOf(b), grid.BlocksByColumn(kInput + pass.second_offset()),
                          SlotsAt(area_b, b, b * h), SlotsAt(area_b, b, b * h), grid.width};
    const Slices nhr_a = {BytesOf(a), SlotsAt(sums_a, a * w), SlotsAt(sums_a, a * w),
                          SlotsAt(kOutput + offset, 0)};
    const Slices mesh_b = {BytesOf(b), SlotsAt(area_b + grid.y * b, b * h),
                           SlotsAt(area_b + w * h * b, b),
                           SlotsAt(kOutput + pass.second_offset(), 0)};
    Stage(
        grid, a, [&] { MeshReduceScatter(grid.server, mesh_a); }, b,
        [&] { NhrReduceScatter(grid.column, nhr_b); });
    Stage(
        grid, b, [&] { MeshReduceScatter(grid.server, mesh_b); }, a,
        [&] { NhrReduceScatter(grid.column, nhr_a); });
  };
  constexpr uint64_t kAlignment = 16 << 10;
  const uint64_t most = std::min(kMostUbBytes, grid.plan.call().ccl_bytes / slots);
  InSplitPasses(
      grid, most < kAlignment ? most : most / kAlignment * kAlignment,
      [&](Pass pass) { return (pass.first + pass.second) * w * h + pass.second * w; }, run);
}

void Scatter(const Grid& grid) {
  const uint64_t w = grid.width;
  const uint64_t h = grid.height;
  const double first = SplitRatio(grid);
  const uint64_t slots = Ceiling(std::max(first * grid.height, (1 - first) * grid.width)) +
                         Ceiling(std::max(first, 1 - first) * grid.plan.ranks());
  const auto run = [&](Pass pass) {
    const auto [offset, a, b] = pass;
    const Place area_b = kCcl + h * a;
    const Slices mesh_a = {BytesOf(a), grid.BlocksByServer(kInput + offset), SlotsAt(kCcl, 0, a),
                           SlotsAt(kCcl, 0, a), grid.height};
    const Slices nhr_b = {BytesOf(b), grid.BlocksByColumn(kInput + pass.second_offset()),
                          SlotsAt(area_b, b, b * h), SlotsAt(area_b, 0, b), grid.width};
    const Slices nhr_a = {BytesOf(a), SlotsAt(kCcl, a), SlotsAt(kCcl, a),
                          SlotsAt(kOutput + offset, 0)};
    const Slices mesh_b = {BytesOf(b), SlotsAt(area_b, b), SlotsAt(area_b, 0),
                           SlotsAt(kOutput + pass.second_offset(), 0)};
    Stage(
        grid, grid.y == grid.root_y ? a : 0, [&] { MeshScatter(grid.server, grid.root_x, mesh_a); },
        grid.x == grid.root_x ? b : 0, [&] { NhrScatter(grid.column, grid.root_y, nhr_b); });
    Stage(
        grid, b, [&] { MeshScatter(grid.server, grid.root_x, mesh_b); }, a,
        [&] { NhrScatter(grid.column, grid.root_y, nhr_a); });
  };
  InSplitPasses(
      grid, std::min(kMostUbBytes, grid.plan.call().ccl_bytes / slots / 128 * 128),
      [&](Pass pass) { return (pass.first + pass.second * w) * h; }, run);
}

// One part of a vector: cut for the team that it meets first, and this member's slice cut again.
class VectorPart {
 public:
  VectorPart(const Team& outer, const Team& inner, Place staged, uint64_t bytes)
      : staged_(staged),
        outer_(bytes, outer.size, outer.plan.element()),
        own_(staged + outer_.Offset(outer.me)),
        inner_(outer_.Bytes(outer.me), inner.size, outer.plan.element()) {}

  Slices Outer(Place source, Place target) const {
    return {BytesOf(outer_), CutAt(source, outer_), CutAt(staged_, outer_), CutAt(target, outer_)};
  }
  Slices Inner() const {
    return {BytesOf(inner_), CutAt(own_, inner_), CutAt(own_, inner_), CutAt(own_, inner_)};
  }

 private:
  Place staged_;
  EvenCut outer_;
  Place own_;
  EvenCut inner_;
};

// The slots where the operands of a mesh land, in either part.
uint64_t LandingSlotBytes(const Grid& grid, Pass pass) {
  const uint64_t element = grid.plan.element();
  return std::max(EvenCut(pass.first, grid.width, element).largest(),
                  EvenCut(pass.second, grid.plan.ranks(), element).largest());
}

// AllReduce, Reduce and Broadcast: two stages bring a slice to each member, and two gather them.
void VectorPass(const Grid& grid, Pass pass) {
  const OpType op = grid.plan.collective().op;
  const auto [offset, a, b] = pass;
  const VectorPart part_a(grid.server, grid.column, kCcl, a);
  const VectorPart part_b(grid.column, grid.server, kCcl + a, b);
  Slices mesh_a = part_a.Outer(kInput + offset, kCcl);
  Slices mesh_b = part_b.Inner();
  const Slices nhr_b = part_b.Outer(kInput + offset + a, kCcl + a);
  if (op == kBroadcast) {
    Stage(
        grid, grid.y == grid.root_y ? a : 0, [&] { MeshScatter(grid.server, grid.root_x, mesh_a); },
        grid.x == grid.root_x ? b : 0, [&] { NhrScatter(grid.column, grid.root_y, nhr_b); });
    Stage(
        grid, b, [&] { MeshScatter(grid.server, grid.root_x, mesh_b); }, a,
        [&] { NhrScatter(grid.column, grid.root_y, part_a.Inner()); });
  } else {
    mesh_a.staged = mesh_b.staged = SlotsAt(kCcl + a + b, LandingSlotBytes(grid, pass));
    Stage(
        grid, a, [&] { MeshReduceScatter(grid.server, mesh_a); }, b,
        [&] { NhrReduceScatter(grid.column, nhr_b); });
    Stage(
        grid, b, [&] { MeshReduceScatter(grid.server, mesh_b); }, a,
        [&] { NhrReduceScatter(grid.column, part_a.Inner()); });
  }
  Stage(
      grid, b, [&] { MeshAllGather(grid.server, part_b.Inner()); }, a,
      [&] { NhrAllGather(grid.column, part_a.Inner()); });
  const Place result = op == kReduce ? kCcl : (op == kBroadcast ? kInput : kOutput) + offset;
  Stage(
      grid, a, [&] { MeshAllGather(grid.server, part_a.Outer(kCcl, result)); }, b,
      [&] { NhrAllGather(grid.column, part_b.Outer(kCcl + a, result + a)); });
  if (op == kReduce && grid.plan.me() == grid.plan.collective().root) {
    grid.plan.LocalCopy(0, {kOutput + offset, kCcl, a + b});
  }
}

void Vector(const Grid& grid) {
  const OpType op = grid.plan.collective().op;
  const uint64_t ccl = grid.plan.call().ccl_bytes;
  uint64_t most = op == kBroadcast ? ccl : ccl / 2;
  if (op == kReduce) {
    const double first = SplitRatio(grid);
    const double copies = 1 + std::max(first, (1 - first) / grid.height);
    most = std::min(kMostUbBytes, static_cast<uint64_t>(static_cast<double>(ccl) / copies));
  }
  const auto ccl_bytes_of = [&](Pass pass) {
    const uint64_t landing = op == kBroadcast ? 0 : (grid.width - 1) * LandingSlotBytes(grid, pass);
    return pass.first + pass.second + landing;
  };
  InSplitPasses(grid, most, ccl_bytes_of, [&](Pass pass) { VectorPass(grid, pass); });
}

void Parallel(ThreadPlan& plan) {
  const Grid grid(plan, 1, 1 + plan.call().per_server);
  const OpType op = plan.collective().op;
  if (op == kAllGather) {
    AllGather(grid);
  } else if (op == kReduceScatter) {
    ReduceScatter(grid);
  } else if (op == kScatter) {
    Scatter(grid);
  } else {
    Vector(grid);
  }
}

}  // namespace
}  // namespace hcclsim::whole_call

namespace hcclsim::algorithms {

Algorithm UbParallel() {
  using enum OpType;
  return {.name = "ub_parallel",
          .summary = "the 950's mesh then NHR on one part, and NHR then mesh on the other",
          .uses_split_ratio = true,
          .whole_call = whole_call::Parallel,
          .whole_call_operators = {kAllReduce, kReduceScatter, kAllGather, kBroadcast, kReduce,
                                   kScatter}};
}

}  // namespace hcclsim::algorithms
