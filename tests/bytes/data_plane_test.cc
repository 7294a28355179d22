#include <hwy/targets.h>

#include <cmath>
#include <cstring>
#include <random>

#include "hccl/collectives/collectives.h"
#include "hccl/formats/schedule_file.h"
#include "simulator/check/matchers.h"
#include "simulator/data/data_check.h"
#include "simulator/data/reduce.h"
#include "simulator/data/small_floats.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using enum DataType;
using test::Must;

constexpr std::array kOps = {ReduceOp::kSum, ReduceOp::kProd, ReduceOp::kMax, ReduceOp::kMin};

TEST(SmallFloats, HaveTheirPublishedLimits) {
  const std::tuple<DataType, uint16_t, double> points[] = {
      {kFp16, 0x7BFF, 65504},   {kFp16, 0x0001, 0x1p-24},     {kFp16, 0xC000, -2},
      {kBfp16, 0x3F80, 1},      {kBfp16, 0x7F7F, 0x1.FEp127}, {kFp8e4m3, 0x7E, 448},
      {kFp8e4m3, 0x01, 0x1p-9}, {kFp8e5m2, 0x7B, 57344},      {kFp8e5m2, 0x01, 0x1p-16},
      {kFp8e8m0, 127, 1},       {kFp8e8m0, 254, 0x1p127},     {kHif8, 0x6E, 0x1p15},
      {kHif8, 0x7E, 0x1p-15},   {kHif8, 0x01, 0x1p-22},       {kHif8, 0x08, 1}};
  for (const auto& [type, code, value] : points) {
    EXPECT_EQ(SmallFloat::Of(type).Decode(code), value) << NameOf(type);
    EXPECT_EQ(SmallFloat::Of(type).Encode(value), code) << NameOf(type);
  }
  EXPECT_EQ(SmallFloat::Of(kFp16).Encode(2049), 0x6800);  // a tie, to even
  EXPECT_EQ(SmallFloat::Of(kFp16).Encode(2051), 0x6802);
  EXPECT_EQ(SmallFloat::Of(kFp16).Encode(65519.9), 0x7BFF);
  EXPECT_EQ(SmallFloat::Of(kFp16).Encode(65520), 0x7C00);
  EXPECT_EQ(SmallFloat::Of(kBf16Sat).Encode(-1e39), 0xFF7F);
  EXPECT_TRUE(std::isnan(SmallFloat::Of(kFp8e4m3).Decode(SmallFloat::Of(kFp8e4m3).Encode(1000))));
}

// The vector code works on bits; its judge looks values up in a table.
TEST(Reduce, SixteenBitFloatsRoundAsIeeeOnEveryTarget) {
  std::mt19937 random(1);
  constexpr size_t kCount = (1 << 16) + 3;
  std::vector<uint16_t> a(kCount);
  std::vector<uint16_t> b(kCount);
  std::vector<uint16_t> result(kCount);
  for (size_t index = 0; index < kCount; ++index) {
    a[index] = static_cast<uint16_t>(index);
    b[index] = static_cast<uint16_t>(index % 2 == 0 ? random() : index ^ (random() & 0x8FFF));
  }
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    for (const DataType type : {kFp16, kBfp16, kBf16Sat}) {
      const SmallFloat& format = SmallFloat::Of(type);
      for (const ReduceOp op : kOps) {
        ReduceElements(type, op, reinterpret_cast<std::byte*>(result.data()),
                       reinterpret_cast<std::byte*>(a.data()),
                       reinterpret_cast<std::byte*>(b.data()), kCount);
        for (size_t index = 0; index < kCount; ++index) {
          if (result[index] ==
              format.Encode(CombineReals(op, format.Decode(a[index]), format.Decode(b[index])))) {
            continue;
          }
          FAIL() << fmt::format("{} {} {} of {:#x} and {:#x} gives {:#x}", hwy::TargetName(target),
                                NameOf(type), NameOf(op), a[index], b[index], result[index]);
        }
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

void ExpectRightOnRealBytes(const Schedule& schedule, std::string_view what) {
  const DataCheck outcome = Must(CheckOnData(schedule));
  EXPECT_EQ(FindingsText(outcome.findings), "") << what;
  EXPECT_GT(outcome.bytes_compared, 0) << what;
}

TEST(DataCheck, EveryTypeAndReductionGivesTheReference) {
  for (size_t type = 0; type < EnumNames<DataType>::kMembers.size(); ++type) {
    for (const ReduceOp op : kOps) {
      const Collective collective{.dtype = static_cast<DataType>(type), .reduce = op, .count = 301};
      ExpectRightOnRealBytes(
          Must(BuildCollective(collective, Cluster::Ideal(11), {.algorithm = "mesh"})).schedule,
          fmt::format("{} {}", NameOf(collective.dtype), NameOf(op)));
    }
  }
}

TEST(DataCheck, AgreesWithTheProofOnEveryOperator) {
  for (const char* spec : {"ideal:5", "a2:2x3", "950:2x2"}) {
    const Cluster cluster = Must(Cluster::FromPreset(spec));
    for (const OpType op : AllOperators()) {
      for (const bool in_place : {false, true}) {
        if (in_place && (HasMatrix(op) || op == OpType::kAllToAll)) continue;
        Schedule schedule =
            Must(BuildCollective(Must(WithCount({.op = op, .root = 1, .in_place = in_place},
                                                cluster.ranks(), 77)),
                                 cluster))
                .schedule;
        Must(Repeat(schedule, 2));
        EXPECT_THAT(schedule, IsValidOn(cluster)) << spec << " " << NameOf(op);
        ExpectRightOnRealBytes(schedule, fmt::format("{} {}", spec, NameOf(op)));
      }
    }
  }
}

TEST(DataCheck, SeesFaultsByItself) {
  const std::pair<const char*, FindingKind> cases[] = {
      {"copy_for_reduce", FindingKind::kWrongResult},
      {"input_as_scratch", FindingKind::kInputClobbered},
      {"wait_before_record", FindingKind::kDeadlock},
      {"notify_before_data", FindingKind::kWrongResult},
      {"substream_not_joined", FindingKind::kWrongResult}};
  for (const auto& [name, kind] : cases) {
    std::vector<std::string> warnings;
    const Schedule schedule = Must(ReadScheduleFile(
        test::FileText(fmt::format("tests/data/schedules/{}.jsonl", name)), warnings));
    EXPECT_THAT(Must(CheckOnData(schedule, 200)).findings,
                testing::Contains(testing::Field(&Finding::kind, kind)))
        << name;
  }
}

TEST(DataCheck, RefusesWhatMemoryCannotHold) {
  const Schedule schedule =
      Must(BuildCollective({.count = uint64_t{1} << 38, .zero_copy = true}, Cluster::Ideal(8)))
          .schedule;
  EXPECT_THAT(test::ErrorOf(CheckOnData(schedule)), testing::HasSubstr("use a smaller size"));
}

}  // namespace
}  // namespace hcclsim
