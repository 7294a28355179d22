// Inputs for a collective whose result is the same in any order of reduction, and that result.
#pragma once

#include <cstddef>
#include <span>

#include "tasks/collective.h"

namespace hcclsim {

class TestData {
 public:
  TestData(const Collective& collective, Rank ranks, uint64_t seed)
      : dtype_(collective.dtype),
        reduce_(collective.reduce),
        reduces_(Reduces(collective.op)),
        ranks_(ranks),
        seed_(seed) {}

  // The bytes from `offset`, which starts an element, of the input of `rank`. For kEveryRank, of
  // the reduction of all inputs, worked out element by element without the data plane.
  void Fill(Rank rank, uint64_t offset, std::span<std::byte> bytes) const;

 private:
  uint64_t Random(Rank rank, uint64_t index) const;
  double Real(Rank rank, uint64_t element) const;
  __uint128_t Integer(Rank rank, uint64_t element) const;
  __uint128_t RealBits(Rank rank, uint64_t element) const;
  __uint128_t IntegerBits(Rank rank, uint64_t element) const;

  DataType dtype_;
  ReduceOp reduce_;
  bool reduces_;
  Rank ranks_;
  uint64_t seed_;
};

}  // namespace hcclsim
