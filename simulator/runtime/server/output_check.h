// Compares the bytes that one call left with its operator's definition.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "tasks/collective.h"

namespace hcclsim::runtime {

using Bytes = std::vector<std::byte>;

class OutputCheck {
 public:
  // `inputs` are those of all ranks, and must outlive this. Unless `exact`, a floating-point sum or
  // product may be off by as much as rounding in another order can cause.
  OutputCheck(std::span<const Bytes> inputs, bool exact) : inputs_(inputs), exact_(exact) {}

  // The index of the first element of `output` that is wrong. `claim` is that of `position`.
  std::optional<uint64_t> FirstWrongElement(const Collective& claim, Rank position,
                                            const Bytes& output);

 private:
  const Bytes& Reduced(const Collective& claim, Extent extent);
  bool IsWithinRounding(const Collective& claim, uint64_t input_offset, const std::byte* got,
                        const std::byte* wanted) const;

  std::span<const Bytes> inputs_;
  bool exact_;
  Bytes reduced_;  // the latest, which every rank of an AllReduce asks for
  uint64_t reduced_offset_ = 0;
};

}  // namespace hcclsim::runtime
