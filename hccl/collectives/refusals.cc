#include "hccl/collectives/refusals.h"

#include <algorithm>

namespace hcclsim {
namespace {

using enum DataType;

template <typename Enum>
constexpr uint32_t SetOf(std::initializer_list<Enum> members) {
  uint32_t bits = 0;
  for (const Enum member : members) bits |= 1U << static_cast<unsigned>(member);
  return bits;
}

template <typename Enum>
bool Has(uint32_t set, Enum member) {
  return (set >> static_cast<unsigned>(member) & 1) != 0;
}

template <typename Enum>
std::string NamesOf(uint32_t set) {
  std::string names;
  for (size_t index = 0; index < EnumNames<Enum>::kMembers.size(); ++index) {
    const auto member = static_cast<Enum>(index);
    if (Has(set, member)) names += (names.empty() ? "" : ", ") + LowerNameOf(member);
  }
  return names;
}

constexpr uint32_t kPlainTypes =
    SetOf({kInt8, kUint8, kInt16, kUint16, kInt32, kUint32, kInt64, kUint64, kFp16, kFp32, kFp64});
constexpr uint32_t kWithBfp16 = kPlainTypes | SetOf({kBfp16});
constexpr uint32_t kInlineTypes = SetOf({kInt8, kInt16, kInt32, kFp16, kFp32, kBfp16});
constexpr uint32_t kWithInt64 = kInlineTypes | SetOf({kInt64});
constexpr uint32_t kSum = SetOf({ReduceOp::kSum});
constexpr uint32_t kNoProduct = SetOf({ReduceOp::kSum, ReduceOp::kMax, ReduceOp::kMin});
constexpr uint32_t kAllReductions = kNoProduct | SetOf({ReduceOp::kProd});

struct Support {
  Chip chip;
  uint32_t missing_operators;
  uint32_t copied_types;
  uint32_t reduced_types;
  uint32_t uneven_types;  // these two are of ReduceScatterV
  uint32_t uneven_reductions;
};

constexpr auto kSupport = std::to_array<Support>({
    {Chip::k910A, SetOf({OpType::kAllGatherV, OpType::kReduceScatterV, OpType::kAllToAllVC}),
     kPlainTypes, SetOf({kInt8, kInt32, kInt64, kFp16, kFp32}), 0, 0},
    {Chip::kA2, 0, kWithBfp16, kWithInt64, kInlineTypes, kNoProduct},
    {Chip::kA3, 0, kWithBfp16, kWithInt64, kWithInt64, kNoProduct},
    {Chip::k950, 0, kWithBfp16 | SetOf({kHif8, kFp8e4m3, kFp8e5m2, kFp8e8m0}),
     kWithInt64 | SetOf({kUint64, kFp64}), kWithInt64, kAllReductions},
    {Chip::k300I,
     SetOf({OpType::kBroadcast, OpType::kReduce, OpType::kScatter, OpType::kAllToAllVC,
            OpType::kSend, OpType::kRecv, OpType::kBatchSendRecv}),
     kPlainTypes, SetOf({kInt8, kInt16, kInt32, kFp16, kFp32}), SetOf({kInt16, kFp16, kFp32}),
     kSum},
});

uint32_t ReductionsOf(const Support& support, const Collective& collective) {
  const uint32_t of_operator =
      collective.op == OpType::kReduceScatterV ? support.uneven_reductions : kAllReductions;
  if (collective.dtype != kInt16 && collective.dtype != kBfp16) return of_operator;
  return of_operator & (support.chip == Chip::k300I ? kSum : kNoProduct);
}

// What the chip lacks for this cluster's shape; empty if nothing.
std::string ShapeRefusal(OpType op, Chip chip, const Topology& topology) {
  const std::string name = LowerNameOf(op);
  const bool swaps = op == OpType::kAllToAll || op == OpType::kAllToAllV;
  if (chip == Chip::k300I && (swaps || HasBlockCounts(op)) && topology.size() > 4) {
    return fmt::format("{} on more than 4 devices", name);
  }
  if (!HasBlockCounts(op)) return "";
  if (chip == Chip::kA3 && topology.servers() > 1) return name + " on more than one server";
  return chip == Chip::kA2 && !topology.even() ? name + " on servers that differ in size" : "";
}

std::string WhatIsMissing(const Collective& collective, const Support& support,
                          const Topology& topology) {
  const OpType op = collective.op;
  if (Has(support.missing_operators, op)) return LowerNameOf(op);
  const uint32_t types = op == OpType::kReduceScatterV ? support.uneven_types
                         : Reduces(op)                 ? support.reduced_types
                                                       : support.copied_types;
  if (!Has(types, collective.dtype)) {
    return fmt::format("{} of {}; it takes {}", LowerNameOf(op), LowerNameOf(collective.dtype),
                       NamesOf<DataType>(types));
  }
  if (const uint32_t reductions = ReductionsOf(support, collective);
      Reduces(op) && !Has(reductions, collective.reduce)) {
    return fmt::format("{} of {} with {}; it takes {}", LowerNameOf(op),
                       LowerNameOf(collective.dtype), LowerNameOf(collective.reduce),
                       NamesOf<ReduceOp>(reductions));
  }
  return ShapeRefusal(op, support.chip, topology);
}

}  // namespace

std::string HcclRefusal(const Collective& collective, Chip chip, const Topology& topology) {
  const auto* const support = std::ranges::find(kSupport, chip, &Support::chip);
  if (support == kSupport.end()) return "";
  const std::string missing = WhatIsMissing(collective, *support, topology);
  if (missing.empty()) return "";
  return fmt::format("HCCL would refuse this call: on {} it has no {}", NameOf(chip), missing);
}

}  // namespace hcclsim
