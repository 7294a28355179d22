// The floating-point types of 8 and 16 bits, by tables of all their values. Plain and slow.
#pragma once

#include <cstdint>
#include <vector>

#include "tasks/enums.h"

namespace hcclsim {

class SmallFloat {
 public:
  // `type` is a floating-point type of one or two bytes.
  static const SmallFloat& Of(DataType type);

  double Decode(uint16_t code) const { return values_[code]; }
  // The nearest value. Ties go to the even code, and in HiF8 away from zero. Too large a value
  // becomes infinity, or NaN in the types that have none, or the largest value in BF16_SAT.
  uint16_t Encode(double value) const;

 private:
  explicit SmallFloat(DataType type);

  struct Step {
    double value = 0;
    uint16_t code = 0;
  };

  DataType type_;
  std::vector<double> values_;
  std::vector<Step>
      ladder_;  // the values from zero up, and one step beyond that stands for overflow
  uint16_t nan_ = 0;
  uint16_t sign_ = 0;
};

// MAX and MIN pass a NaN on, and take +0 as above -0.
double CombineReals(ReduceOp op, double a, double b);

}  // namespace hcclsim
