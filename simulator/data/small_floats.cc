#include "simulator/data/small_floats.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hcclsim {
namespace {

using enum DataType;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Without its sign, and as if no code were special.
double IeeeMagnitude(int code, int exponent_bits, int fraction_bits) {
  const int exponent = code >> fraction_bits;
  const int significand =
      (code & ((1 << fraction_bits) - 1)) + (exponent > 0 ? 1 << fraction_bits : 0);
  return std::ldexp(significand,
                    std::max(exponent, 1) - ((1 << (exponent_bits - 1)) - 1) - fraction_bits);
}

// A prefix code gives the width of a sign-and-magnitude exponent, and the fraction has the rest.
double Hif8Magnitude(int code) {
  if (code < 8) return code == 0 ? 0 : std::ldexp(1, code - 23);
  const int width = code >= 0x20 ? (code >> 5) + 1 : code >> 4;
  const int fraction_bits = std::min(3, 5 - width);
  const int field = (code >> fraction_bits) & ((1 << width) - 1);
  const int top = width == 0 ? 0 : 1 << (width - 1);
  const int exponent = (field & top) != 0 ? -field : top + field;
  return std::ldexp((code & ((1 << fraction_bits) - 1)) + (1 << fraction_bits),
                    exponent - fraction_bits);
}

double Magnitude(DataType type, int code) {
  if (type == kHif8) return Hif8Magnitude(code);
  if (type == kFp8e8m0) return std::ldexp(1, code - 127);
  if (type == kFp8e4m3) return IeeeMagnitude(code, 4, 3);
  if (type == kFp8e5m2) return IeeeMagnitude(code, 5, 2);
  return type == kFp16 ? IeeeMagnitude(code, 5, 10) : IeeeMagnitude(code, 8, 7);
}

// The code that the next value above the largest finite one would have, and the usual NaN.
std::pair<uint16_t, uint16_t> OverflowAndNan(DataType type) {
  if (type == kHif8) return {0x6F, 0x80};
  if (type == kFp8e8m0) return {0xFF, 0xFF};
  if (type == kFp8e4m3) return {0x7F, 0x7F};
  if (type == kFp8e5m2) return {0x7C, 0x7E};
  if (type == kFp16) return {0x7C00, 0x7E00};
  return {0x7F80, 0x7FC0};
}

}  // namespace

SmallFloat::SmallFloat(DataType type)
    : type_(type), values_(size_t{1} << (8 * SizeOf(type)), kNan) {
  const auto [overflow, nan] = OverflowAndNan(type);
  nan_ = nan;
  sign_ = static_cast<uint16_t>(type == kFp8e8m0 ? 0 : values_.size() / 2);
  const uint16_t last = type == kHif8 ? uint16_t{0x7F} : overflow;
  for (uint16_t code = 0; code <= last; ++code) {
    const double magnitude = Magnitude(type, code);
    if (code != overflow || type != kBf16Sat) ladder_.push_back({magnitude, code});
    const double value = code == overflow ? kInfinity : magnitude;
    values_[code | sign_] = -value;
    values_[code] = value;
  }
  values_[nan] = kNan;
  if (nan == overflow) values_[nan | sign_] = kNan;
  std::ranges::sort(ladder_, {}, &Step::value);
}

const SmallFloat& SmallFloat::Of(DataType type) {
  const auto table = []<DataType kType>() -> const SmallFloat& {
    static const SmallFloat format(kType);
    return format;
  };
  switch (type) {
    case kHif8:
      return table.operator()<kHif8>();
    case kFp8e4m3:
      return table.operator()<kFp8e4m3>();
    case kFp8e5m2:
      return table.operator()<kFp8e5m2>();
    case kFp8e8m0:
      return table.operator()<kFp8e8m0>();
    case kFp16:
      return table.operator()<kFp16>();
    case kBf16Sat:
      return table.operator()<kBf16Sat>();
    default:
      return table.operator()<kBfp16>();
  }
}

uint16_t SmallFloat::Encode(double value) const {
  if (std::isnan(value)) return nan_;
  const double magnitude = std::abs(value);
  const auto above =
      std::ranges::lower_bound(ladder_.begin() + 1, ladder_.end() - 1, magnitude, {}, &Step::value);
  const Step& below = above[-1];
  const double middle = (below.value + above->value) / 2;
  const bool up = magnitude == middle ? type_ == kHif8 || below.code % 2 == 1 : magnitude > middle;
  const uint16_t code = up ? above->code : below.code;
  const bool has_sign = std::signbit(value) && (code != 0 || type_ != kHif8);  // HiF8 has one zero.
  return has_sign ? code | sign_ : code;
}

double CombineReals(ReduceOp op, double a, double b) {
  if (op == ReduceOp::kProd) return a * b;
  if (op == ReduceOp::kSum || std::isnan(a) || std::isnan(b)) return a + b;
  const bool a_is_lower = a == b ? std::signbit(a) : a < b;
  return a_is_lower == (op == ReduceOp::kMin) ? a : b;
}

}  // namespace hcclsim
