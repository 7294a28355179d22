#include <algorithm>

#include "hccl/algorithms/built_in.h"

namespace hcclsim {
namespace {

Primitive Backwards(const Primitive& forwards) {
  if (!forwards) return nullptr;
  return [forwards](const Group& group) { group.plan().Mirror([&] { forwards(group); }); };
}

Primitive Then(const Primitive& first, const Primitive& second) {
  if (!first || !second) return nullptr;
  return [first, second](const Group& group) {
    first(group);
    second(group);
  };
}

}  // namespace

const AlgorithmRegistry& AlgorithmRegistry::BuiltIn() {
  static const AlgorithmRegistry registry = [] {
    AlgorithmRegistry built_in;
#define HCCLSIM_ADD(Make) built_in.Add(algorithms::Make()).IgnoreError();
    HCCLSIM_BUILT_IN_ALGORITHMS(HCCLSIM_ADD)
#undef HCCLSIM_ADD
    return built_in;
  }();
  return registry;
}

absl::Status AlgorithmRegistry::Add(Algorithm algorithm) {
  const std::string name = Lowered(algorithm.name);
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    return Invalid("the algorithm's name is {}; use letters, digits and '_'",
                   Quoted(algorithm.name));
  }
  const bool is_listed = std::ranges::any_of(
      algorithms_, [&](const Algorithm& known) { return SameName(known.name, name); });
  if (is_listed || name == "auto" || name == "best" || name == "all") {
    return Invalid("the algorithm's name {} is taken; use another", Quoted(algorithm.name));
  }
  if (!algorithm.all_gather) algorithm.all_gather = Backwards(algorithm.reduce_scatter);
  if (!algorithm.gather) algorithm.gather = Backwards(algorithm.scatter);
  if (!algorithm.all_reduce) {
    algorithm.all_reduce = Then(algorithm.reduce_scatter, algorithm.all_gather);
  }
  if (!algorithm.broadcast) algorithm.broadcast = Then(algorithm.scatter, algorithm.all_gather);
  if (!algorithm.reduce) algorithm.reduce = Then(algorithm.reduce_scatter, algorithm.gather);
  algorithms_.push_back(std::move(algorithm));
  return absl::OkStatus();
}

const Algorithm* AlgorithmRegistry::Find(std::string_view name) const {
  for (const Algorithm& known : algorithms_) {
    if (SameName(known.name, name)) return &known;
  }
  for (const Algorithm& known : algorithms_) {
    if (!name.empty() && SameName(known.hccl_names.in_hccl_algo, name)) return &known;
  }
  return nullptr;
}

std::string AlgorithmRegistry::NamesFor(OpType op) const {
  std::string names;
  for (const Algorithm& algorithm : algorithms_) {
    if (algorithm.Supports(op)) names += (names.empty() ? "" : ", ") + algorithm.name;
  }
  return names;
}

bool Algorithm::Supports(OpType op) const {
  if (whole_call) return std::ranges::count(whole_call_operators, op) > 0;
  switch (op) {
    case OpType::kAllReduce:
      return all_reduce != nullptr;
    case OpType::kReduceScatter:
    case OpType::kReduceScatterV:
      return reduce_scatter != nullptr;
    case OpType::kAllGather:
    case OpType::kAllGatherV:
      return all_gather != nullptr;
    case OpType::kBroadcast:
      return broadcast != nullptr;
    case OpType::kReduce:
      return reduce != nullptr;
    case OpType::kScatter:
      return scatter != nullptr;
    default:
      return all_to_all != nullptr && (op == OpType::kAllToAll || HasMatrix(op));
  }
}

}  // namespace hcclsim
