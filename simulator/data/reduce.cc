#include "simulator/data/reduce.h"

#include <cstring>
#include <functional>

#include "simulator/data/small_floats.h"

// One set for each kind of host keeps the build short: AVX2, AVX-512, NEON, SVE, and plain code.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simulator/data/reduce.cc"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hcclsim::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

struct Operands {
  std::byte* dst;
  const std::byte* a;
  const std::byte* b;
  size_t count;
};

template <ReduceOp kOp, typename V>
HWY_INLINE V Apply(V a, V b) {
  if constexpr (kOp == ReduceOp::kSum) {
    return hn::Add(a, b);
  } else if constexpr (kOp == ReduceOp::kProd) {
    return hn::Mul(a, b);
  } else if constexpr (!hwy::IsFloat<hn::TFromV<V>>()) {
    return kOp == ReduceOp::kMax ? hn::Max(a, b) : hn::Min(a, b);
  } else {
    // Processors differ on NaN and on -0 against +0, and the result must not depend on the order.
    const V of_equals = kOp == ReduceOp::kMax ? hn::And(a, b) : hn::Or(a, b);
    const V chosen = hn::IfThenElse(hn::Eq(a, b), of_equals,
                                    kOp == ReduceOp::kMax ? hn::Max(a, b) : hn::Min(a, b));
    return hn::IfThenElse(hn::Or(hn::IsNaN(a), hn::IsNaN(b)), hn::Add(a, b), chosen);
  }
}

// A format says how its elements become lanes and back.
template <typename T>
struct Native {
  using Stored = T;
  using Lane = T;
  template <typename D>
  static HWY_INLINE hn::Vec<D> Load(D d, const T* from) {
    return hn::LoadU(d, from);
  }
  template <typename D>
  static HWY_INLINE void Store(hn::Vec<D> v, D d, T* to) {
    hn::StoreU(v, d, to);
  }
};

// Highway's own 16-bit conversions truncate on some targets, so these work on the bits. A float has
// more than twice their precision, so rounding first to it does no harm.
template <bool kSaturates>
struct Bfloat16 {
  using Stored = uint16_t;
  using Lane = float;
  template <typename D>
  static HWY_INLINE hn::Vec<D> Load(D d, const uint16_t* from) {
    return hn::BitCast(
        d, hn::ShiftLeft<16>(hn::PromoteTo(hn::Rebind<int32_t, D>(),
                                           hn::LoadU(hn::Rebind<uint16_t, D>(), from))));
  }
  template <typename D>
  static HWY_INLINE void Store(hn::Vec<D> v, D d, uint16_t* to) {
    const hn::Rebind<uint32_t, D> du;
    const hn::Rebind<int32_t, D> di;
    const hn::Rebind<uint16_t, D> narrow;
    const auto nan = hn::RebindMask(du, hn::IsNaN(v));
    if constexpr (kSaturates) {
      v = hn::CopySign(hn::Min(hn::Abs(v), hn::BitCast(d, hn::Set(du, 0x7F7F0000U))), v);
    }
    const auto bits = hn::BitCast(du, v);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(du, 1U));
    const auto rounded = hn::ShiftRight<16>(hn::Add(bits, hn::Add(odd, hn::Set(du, 0x7FFFU))));
    hn::StoreU(
        hn::DemoteTo(narrow, hn::BitCast(di, hn::IfThenElse(nan, hn::Set(du, 0x7FC0U), rounded))),
        narrow, to);
  }
};

struct Float16 {
  using Stored = uint16_t;
  using Lane = float;
  static constexpr int32_t kRebias = (127 - 15) << 23;
  static constexpr int32_t kInfinity = 0x7C00;

  template <typename D>
  static HWY_INLINE hn::Vec<D> Load(D d, const uint16_t* from) {
    const hn::Rebind<int32_t, D> di;
    const auto half = hn::PromoteTo(di, hn::LoadU(hn::Rebind<uint16_t, D>(), from));
    const auto magnitude = hn::And(half, hn::Set(di, 0x7FFF));
    const auto rebias = hn::IfThenElse(hn::Lt(magnitude, hn::Set(di, kInfinity)),
                                       hn::Set(di, kRebias), hn::Set(di, 2 * kRebias));
    const auto normal = hn::Add(hn::ShiftLeft<13>(magnitude), rebias);
    const auto subnormal =
        hn::BitCast(di, hn::Mul(hn::ConvertTo(d, magnitude), hn::Set(d, 0x1p-24F)));
    const auto bits = hn::IfThenElse(hn::Lt(magnitude, hn::Set(di, 0x400)), subnormal, normal);
    return hn::CopySignToAbs(hn::BitCast(d, bits), hn::BitCast(d, hn::ShiftLeft<16>(half)));
  }
  template <typename D>
  static HWY_INLINE void Store(hn::Vec<D> v, D d, uint16_t* to) {
    const hn::Rebind<int32_t, D> di;
    const hn::Rebind<uint16_t, D> narrow;
    const auto magnitude = hn::Min(hn::Abs(v), hn::Set(d, 0x1p16F));  // 2^16 becomes infinity
    const auto bits = hn::BitCast(di, magnitude);
    const auto odd = hn::And(hn::ShiftRight<13>(bits), hn::Set(di, 1));
    const auto normal =
        hn::ShiftRight<13>(hn::Add(hn::Add(bits, odd), hn::Set(di, 0xFFF - kRebias)));
    // Adding a half leaves the multiples of 2^-24, correctly rounded, in the lowest bits.
    const auto subnormal = hn::Sub(hn::BitCast(di, hn::Add(magnitude, hn::Set(d, 0.5F))),
                                   hn::BitCast(di, hn::Set(d, 0.5F)));
    const auto half = hn::IfThenElse(hn::RebindMask(di, hn::Lt(magnitude, hn::Set(d, 0x1p-14F))),
                                     subnormal, normal);
    const auto sign = hn::And(hn::ShiftRight<16>(hn::BitCast(di, v)), hn::Set(di, 0x8000));
    hn::StoreU(hn::DemoteTo(narrow, hn::IfThenElse(hn::RebindMask(di, hn::IsNaN(v)),
                                                   hn::Set(di, 0x7E00), hn::Or(half, sign))),
               narrow, to);
  }
};

template <typename Format, ReduceOp kOp>
void ReduceVectors(Operands operands) {
  using Stored = typename Format::Stored;
  const hn::ScalableTag<typename Format::Lane> d;
  const size_t lanes = hn::Lanes(d);
  auto* dst = reinterpret_cast<Stored*>(operands.dst);
  const auto* a = reinterpret_cast<const Stored*>(operands.a);
  const auto* b = reinterpret_cast<const Stored*>(operands.b);
  size_t done = 0;
  for (; done + lanes <= operands.count; done += lanes) {
    Format::Store(Apply<kOp>(Format::Load(d, a + done), Format::Load(d, b + done)), d, dst + done);
  }
  const size_t rest = (operands.count - done) * sizeof(Stored);
  if (rest == 0) return;
  std::array<Stored, HWY_MAX_BYTES / sizeof(Stored)> last_a = {};
  std::array<Stored, HWY_MAX_BYTES / sizeof(Stored)> last_b = {};
  std::memcpy(last_a.data(), a + done, rest);
  std::memcpy(last_b.data(), b + done, rest);
  Format::Store(Apply<kOp>(Format::Load(d, last_a.data()), Format::Load(d, last_b.data())), d,
                last_a.data());
  std::memcpy(dst + done, last_a.data(), rest);
}

template <typename T, typename Combine>
void ReduceScalars(Operands operands, Combine combine) {
  for (size_t offset = 0; offset < operands.count * sizeof(T); offset += sizeof(T)) {
    T a;
    T b;
    std::memcpy(&a, operands.a + offset, sizeof(T));
    std::memcpy(&b, operands.b + offset, sizeof(T));
    a = static_cast<T>(combine(a, b));
    std::memcpy(operands.dst + offset, &a, sizeof(T));
  }
}

template <typename Format>
void ReduceFloats(ReduceOp op, Operands operands) {
  if (op == ReduceOp::kSum) ReduceVectors<Format, ReduceOp::kSum>(operands);
  if (op == ReduceOp::kProd) ReduceVectors<Format, ReduceOp::kProd>(operands);
  if (op == ReduceOp::kMax) ReduceVectors<Format, ReduceOp::kMax>(operands);
  if (op == ReduceOp::kMin) ReduceVectors<Format, ReduceOp::kMin>(operands);
}

// Sums and products wrap alike with or without a sign.
template <typename T>
void ReduceIntegers(ReduceOp op, Operands operands) {
  using Unsigned = std::make_unsigned_t<T>;
  if (op == ReduceOp::kSum) ReduceVectors<Native<Unsigned>, ReduceOp::kSum>(operands);
  if (op == ReduceOp::kMax) ReduceVectors<Native<T>, ReduceOp::kMax>(operands);
  if (op == ReduceOp::kMin) ReduceVectors<Native<T>, ReduceOp::kMin>(operands);
  if (op != ReduceOp::kProd) return;
  if constexpr (sizeof(T) == 4) {
    ReduceVectors<Native<Unsigned>, ReduceOp::kProd>(operands);
  } else {
    ReduceScalars<Unsigned>(operands, std::multiplies<uint64_t>());
  }
}

void ReduceInt128(ReduceOp op, Operands operands) {
  if (op == ReduceOp::kSum) ReduceScalars<__uint128_t>(operands, std::plus<>());
  if (op == ReduceOp::kProd) ReduceScalars<__uint128_t>(operands, std::multiplies<>());
  if (op == ReduceOp::kMax) {
    ReduceScalars<__int128_t>(operands, [](__int128_t a, __int128_t b) { return a < b ? b : a; });
  }
  if (op == ReduceOp::kMin) {
    ReduceScalars<__int128_t>(operands, [](__int128_t a, __int128_t b) { return a < b ? a : b; });
  }
}

}  // namespace

void ReduceOnTarget(DataType type, ReduceOp op, std::byte* dst, const std::byte* a,
                    const std::byte* b, size_t count) {
  using enum DataType;
  const Operands operands{dst, a, b, count};
  switch (type) {
    case kInt8:
      return ReduceIntegers<int8_t>(op, operands);
    case kInt16:
      return ReduceIntegers<int16_t>(op, operands);
    case kInt32:
      return ReduceIntegers<int32_t>(op, operands);
    case kInt64:
      return ReduceIntegers<int64_t>(op, operands);
    case kUint8:
      return ReduceIntegers<uint8_t>(op, operands);
    case kUint16:
      return ReduceIntegers<uint16_t>(op, operands);
    case kUint32:
      return ReduceIntegers<uint32_t>(op, operands);
    case kUint64:
      return ReduceIntegers<uint64_t>(op, operands);
    case kInt128:
      return ReduceInt128(op, operands);
    case kFp16:
      return ReduceFloats<Float16>(op, operands);
    case kBfp16:
      return ReduceFloats<Bfloat16<false>>(op, operands);
    case kBf16Sat:
      return ReduceFloats<Bfloat16<true>>(op, operands);
    case kFp32:
      return ReduceFloats<Native<float>>(op, operands);
    case kFp64:
#if HWY_HAVE_FLOAT64
      return ReduceFloats<Native<double>>(op, operands);
#else
      return ReduceScalars<double>(operands,
                                   [op](double x, double y) { return CombineReals(op, x, y); });
#endif
    case kHif8:
    case kFp8e4m3:
    case kFp8e5m2:
    case kFp8e8m0:
      return ReduceScalars<uint8_t>(
          operands, [&format = SmallFloat::Of(type), op](uint8_t x, uint8_t y) {
            return format.Encode(CombineReals(op, format.Decode(x), format.Decode(y)));
          });
    case kInvalid:
      return;
  }
}

}  // namespace hcclsim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hcclsim {

HWY_EXPORT(ReduceOnTarget);

void ReduceElements(DataType type, ReduceOp op, std::byte* dst, const std::byte* a,
                    const std::byte* b, size_t count) {
  HWY_DYNAMIC_DISPATCH(ReduceOnTarget)(type, op, dst, a, b, count);
}

}  // namespace hcclsim
#endif
