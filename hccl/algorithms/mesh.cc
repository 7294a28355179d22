// Mesh and star: every pair that has data for each other exchanges it in one step.
#include "hccl/algorithms/built_in.h"
#include "hccl/algorithms/whole_call/vector_kernels.h"

namespace hcclsim::algorithms {

using enum Combine;

void MeshReduceScatter(const Group& group) {
  const int r = group.me();
  for (int j = 1; j < group.size(); ++j) {
    group.SendToReduce(r + j, group.Slice(r + j), j - 1);
    group.ReceiveAndReduce(r - j, group.Slice(r), j - 1);
  }
  group.EndStep();
}

void MeshAllGather(const Group& group) {
  const int r = group.me();
  for (int j = 1; j < group.size(); ++j) {
    group.Send(r + j, group.Slice(r), kCopy);
    group.Receive(r - j, group.Slice(r - j), kCopy);
  }
  group.EndStep();
}

// Each distance has a slot of the buffer, so a single send has all of it.
void MeshAllToAll(const Swap& swap) {
  const Group& group = swap.group;
  const auto ranks = static_cast<Rank>(group.size());
  std::vector<int> member_at(ranks);
  for (int index = 0; index < group.size(); ++index) member_at[group.member(index)] = index;
  const Rank me = group.plan().me();
  std::vector<Swap::Pair> pairs;
  for (const Rank distance : swap.blocks.distances()) {
    pairs.push_back(
        {member_at[(me + distance) % ranks], member_at[(me + ranks - distance) % ranks]});
  }
  swap.Batch(pairs);
}

namespace {

// The root gives each member its slice, or all of them the whole vector.
void FromRoot(const Group& group, bool whole) {
  const int root = group.root();
  if (group.me() == root) {
    for (int j = 1; j < group.size(); ++j) {
      group.Send(root + j, whole ? group.whole() : group.Slice(root + j), kCopy);
    }
  } else {
    group.Receive(root, whole ? group.whole() : group.Slice(group.me()), kCopy);
  }
  group.EndStep();
}

void DirectScatter(const Group& group) { FromRoot(group, false); }

void StarReduce(const Group& group) {
  const int root = group.root();
  if (group.me() == root) {
    for (int j = 1; j < group.size(); ++j) group.ReceiveAndReduce(root + j, group.whole(), j - 1);
  } else {
    group.SendToReduce(root, group.whole(), group.Wrap(group.me() - root) - 1);
  }
  group.EndStep();
}

// Every vector lands in its sender's slot. All members then add the slots in the same order, so
// that they all get the same bits.
void OneShotAllReduce(const Group& group) {
  if (group.size() == 1) return;
  Plan& plan = group.plan();
  const int r = group.me();
  const uint64_t bytes = group.whole().bytes;
  const Place vector{Space::kWork, group.whole().offset};
  const auto slot = [&](int member) {
    return plan.Slot(static_cast<uint32_t>(group.Wrap(member)), bytes);
  };
  for (int j = 1; j < group.size(); ++j) {
    plan.Add(Verb::kSend, group.member(r + j), slot(r), vector, bytes);
    plan.Add(Verb::kReceive, group.member(r - j), slot(r - j), vector, bytes);
  }
  // The first two operands may swap, so members 0 and 1 add to their own vector where it is.
  if (r > 1) {
    plan.Add(Verb::kLocalAfter, plan.me(), slot(r), vector, bytes);
    plan.Add(Verb::kLocalAfter, plan.me(), vector, slot(0), bytes);
  }
  for (int j = 1; j < group.size(); ++j) {
    plan.Add(Verb::kLocalAfter, plan.me(), vector, slot(j == 1 && r == 1 ? 0 : j), bytes, kReduce);
  }
  group.EndStep();
}

}  // namespace

Algorithm Mesh() {
  return {.name = "mesh",
          .summary = "one step, with a stream for each peer",
          .reduce_scatter = MeshReduceScatter,
          .all_gather = MeshAllGather,
          .scatter = DirectScatter,
          .all_to_all = MeshAllToAll,
          .stages_own_slice = true,
          .runs_on_vector_cores = true,
          .block_routing = BlockRouting::kDirect,
          .level_order = {.in_server = 1, .top = 6},
          .hccl_names = {.in_tuner = "mesh", .in_tuner_all_reduce = "meshtwoshot"},
          .vector_kernel = whole_call::MeshVectorKernel};
}

Algorithm MeshOneShot() {
  return {.name = "mesh_oneshot",
          .summary = "every rank takes every whole vector and adds them",
          .all_reduce = OneShotAllReduce,
          .uses_slots = true,
          .runs_on_vector_cores = true,
          .hccl_names = {.in_tuner = "meshoneshot"},
          .vector_kernel = whole_call::OneShotVectorKernel};
}

Algorithm MeshTwoShot() {
  return {.name = "mesh_twoshot",
          .summary = "the AllReduce of mesh, by HCCL's name for it",
          .all_reduce =
              [](const Group& group) {
                MeshReduceScatter(group);
                MeshAllGather(group);
              },
          .stages_own_slice = true,
          .runs_on_vector_cores = true,
          .vector_kernel = whole_call::MeshVectorKernel};
}

Algorithm Star() {
  return {.name = "star",
          .summary = "the root deals with every rank directly",
          .all_reduce =
              [](const Group& group) {
                StarReduce(group);
                FromRoot(group, true);
              },
          .scatter = DirectScatter,
          .broadcast = [](const Group& group) { FromRoot(group, true); },
          .reduce = StarReduce};
}

}  // namespace hcclsim::algorithms
