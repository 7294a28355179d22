// The 950's "Sequence": the levels in turn, with the mesh and the Clos together inside a server.
#include "hccl/algorithms/built_in.h"
#include "hccl/algorithms/whole_call/grid.h"

namespace hcclsim::whole_call {
namespace {

void AllGatherPass(const Grid& grid, uint64_t offset, uint64_t bytes) {
  const Placement in_column = SlotsAt(kCcl + grid.x * bytes, grid.width * bytes);
  const Placement by_server = SlotsAt(kCcl, bytes, grid.width * bytes);
  NhrAllGather(grid.column, {BytesOf(bytes), SlotsAt(kInput + offset, 0), in_column, in_column});
  MeshAllGather(grid.server, {BytesOf(bytes), by_server, by_server,
                              grid.BlocksByServer(kOutput + offset), grid.height});
}

void ReduceScatterPass(const Grid& grid, uint64_t offset, uint64_t bytes) {
  const uint64_t row = grid.width * bytes;
  const Place sums = kCcl + (row - bytes);
  MeshReduceScatter(grid.server, {BytesOf(bytes), grid.BlocksByServer(kInput + offset),
                                  SlotsAt(kCcl, bytes, row), SlotsAt(sums, 0, row), grid.height});
  NhrReduceScatter(grid.column, {BytesOf(bytes), SlotsAt(sums, row), SlotsAt(sums, row),
                                 SlotsAt(kOutput + offset, 0)});
}

// This member's slice is summed at the start of the CCL buffer.
void AllReducePass(const Grid& grid, uint64_t offset, uint64_t bytes) {
  const EvenCut outer(bytes, grid.width, grid.plan.element());
  const EvenCut inner(outer.Bytes(grid.x), grid.height, grid.plan.element());
  const Placement sum = SlotsAt(kCcl, 0);
  const Slices across = {BytesOf(inner), CutAt(kCcl, inner), CutAt(kCcl, inner),
                         CutAt(kCcl, inner)};
  MeshReduceScatter(grid.server, {BytesOf(outer), CutAt(kInput + offset, outer),
                                  SlotsAt(kCcl + outer.largest(), outer.largest()), sum});
  NhrReduceScatter(grid.column, across);
  NhrAllGather(grid.column, across);
  MeshAllGather(grid.server, {BytesOf(outer), sum, sum, CutAt(kOutput + offset, outer)});
}

void Sequence(ThreadPlan& plan) {
  Grid grid(plan, 0, 0);
  grid.server.both_layers = plan.call().several_servers;
  const OpType op = plan.collective().op;
  const auto pass = op == OpType::kAllReduce   ? AllReducePass
                    : op == OpType::kAllGather ? AllGatherPass
                                               : ReduceScatterPass;
  InPasses(plan, grid.block, plan.call().ccl_bytes / (op == OpType::kAllReduce ? 2 : plan.ranks()),
           [&](uint64_t offset, uint64_t bytes) { pass(grid, offset, bytes); });
}

}  // namespace
}  // namespace hcclsim::whole_call

namespace hcclsim::algorithms {

Algorithm UbSequence() {
  return {.name = "ub_sequence",
          .summary = "the 950's levels in turn, with mesh and Clos together inside a server",
          .whole_call = whole_call::Sequence,
          .whole_call_operators = {OpType::kAllReduce, OpType::kReduceScatter, OpType::kAllGather}};
}

}  // namespace hcclsim::algorithms
