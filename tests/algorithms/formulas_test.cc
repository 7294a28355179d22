// Steps and bytes on the ideal cluster against the cost formulas that HCCL publishes.
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "hccl/collectives/collectives.h"
#include "simulator/engine/engine.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using enum OpType;
using test::Must;

// Steps, and the bytes that one port carries in sequence as a multiple of the whole vector.
struct Cost {
  double steps = 0;
  double vectors = 0;
};

// Divisible into aligned slices for every rank count below, and above NHR's limits for a tree.
constexpr uint64_t kVectorBytes = uint64_t{128} * 16 * 9 * 5 * 7 * 11;

double Microseconds(OpType op, const std::string& algorithm, const std::string& spec) {
  const Cluster cluster = Must(Cluster::FromPreset(spec));
  const Collective collective = Must(WithDataSize(
      {.op = op, .dtype = DataType::kInt8, .zero_copy = true}, cluster.ranks(), kVectorBytes));
  return ToMicroseconds(
      Must(Simulate(Must(BuildCollective(collective, cluster,
                                         {.algorithm = algorithm, .buffsize = 1 << 30}))
                        .schedule,
                    cluster))
          .time);
}

// The steps in which any member transfers anything.
size_t Steps(OpType op, const std::string& name, int ranks) {
  const Algorithm& algorithm = *AlgorithmRegistry::BuiltIn().Find(name);
  const std::map<OpType, Primitive> primitives = {
      {kAllReduce, algorithm.all_reduce}, {kReduceScatter, algorithm.reduce_scatter},
      {kAllGather, algorithm.all_gather}, {kScatter, algorithm.scatter},
      {kBroadcast, algorithm.broadcast},  {kReduce, algorithm.reduce}};
  std::vector<Rank> members(static_cast<size_t>(ranks));
  std::iota(members.begin(), members.end(), 0);
  const BlockMatrix blocks({.op = kAllToAll, .count = 1}, static_cast<Rank>(ranks));
  std::set<uint32_t> steps;
  for (const Rank me : members) {
    Plan plan({.buffsize = 1 << 30, .zero_copy = true});
    plan.Reset(me, kVectorBytes);
    const Group group(plan, members, me, {0, kVectorBytes});
    op == kAllToAll ? algorithm.all_to_all({group, blocks}) : primitives.at(op)(group);
    for (const Action& action : plan.actions()) steps.insert(action.step);
  }
  return steps.size();
}

void ExpectCost(OpType op, const std::string& algorithm, int ranks, Cost cost) {
  SCOPED_TRACE(fmt::format("{} {} on {} ranks", algorithm, NameOf(op), ranks));
  const double vector_us = kVectorBytes / 1e3;
  EXPECT_NEAR(
      Microseconds(op, algorithm, fmt::format("ideal:{},latency=0,bandwidth=1GB/s", ranks)) /
          vector_us,
      cost.vectors, 1e-6);
  EXPECT_EQ(Steps(op, algorithm, ranks), cost.steps);
}

class Formulas : public testing::TestWithParam<int> {
 protected:
  const int p = GetParam();
  const double f = (p - 1.0) / p;
  const double log = std::ceil(std::log2(p));
};

TEST_P(Formulas, Ring) {
  for (const OpType op : {kAllGather, kReduceScatter}) ExpectCost(op, "ring", p, {p - 1.0, f});
  ExpectCost(kAllReduce, "ring", p, {2 * (p - 1.0), 2 * f});
  ExpectCost(kScatter, "ring", p, {p - 1.0, f});
  for (const OpType op : {kBroadcast, kReduce}) ExpectCost(op, "ring", p, {p - 1.0, p - 1.0});
  for (const char* name : {"double_ring", "multi_ring", "pipeline"}) {
    EXPECT_NEAR(
        Microseconds(kAllReduce, name, fmt::format("ideal:{},latency=0,bandwidth=1GB/s", p)) /
            (kVectorBytes / 1e3),
        2 * f, 2e-3)
        << name;
  }
}

// The formulas give a mesh a link for each peer; here its p - 1 flows share one port.
TEST_P(Formulas, MeshAndStar) {
  for (const OpType op : {kAllGather, kReduceScatter, kScatter, kAllToAll}) {
    ExpectCost(op, "mesh", p, {1, f});
  }
  ExpectCost(kAllReduce, "mesh", p, {2, 2 * f});
  ExpectCost(kAllReduce, "mesh_oneshot", p, {1, p - 1.0});
  for (const OpType op : {kBroadcast, kReduce}) ExpectCost(op, "star", p, {1, p - 1.0});
}

TEST_P(Formulas, NhrAndNb) {
  for (const char* name : {"nhr", "nb"}) {
    for (const OpType op : {kAllGather, kReduceScatter}) ExpectCost(op, name, p, {log, f});
    ExpectCost(kAllReduce, name, p, {2 * log, 2 * f});
    ExpectCost(kScatter, name, p, {log, f});
  }
  ExpectCost(kAllReduce, "ahc", p, {2 * log, 2 * f});
}

TEST_P(Formulas, Rhd) {
  const double cube = std::bit_floor(static_cast<unsigned>(p));
  const double k = std::log2(cube);
  const double g = (cube - 1) / cube;
  if (cube == p) {
    for (const OpType op : {kAllGather, kReduceScatter}) ExpectCost(op, "rhd", p, {log, f});
    ExpectCost(kAllReduce, "rhd", p, {2 * log, 2 * f});
    ExpectCost(kAllReduce, "rd", p, {log, log});
    ExpectCost(kReduce, "rhd", p, {2 * log, 2 * f});
    ExpectCost(kBroadcast, "rhd", p, {log, log});
  } else {
    ExpectCost(kAllReduce, "rhd", p, {2 * k + 2, 2 * g + 2});
    ExpectCost(kReduce, "rhd", p, {2 * k + 1, 2 * g + 1});
  }
}

TEST_P(Formulas, Pairwise) { ExpectCost(kAllToAll, "pairwise", p, {p - 1.0, f}); }

INSTANTIATE_TEST_SUITE_P(Ranks, Formulas, testing::Values(2, 3, 4, 5, 6, 7, 8, 11, 12, 16));

TEST(Formula, ARingStepIsFiveTasksAndThreeLatencies) {
  const Cluster cluster = Cluster::Ideal(8);
  const Schedule schedule =
      Must(BuildCollective({.count = 1 << 20, .in_place = true, .zero_copy = true}, cluster,
                           {.algorithm = "ring"}))
          .schedule;
  EXPECT_EQ(CountTasks(schedule).transfers, 8 * 14);
  EXPECT_EQ(CountTasks(schedule).tasks, 8 * 14 * 5);
  EXPECT_NEAR(ToMicroseconds(Must(Simulate(schedule, cluster)).time), 14 * (3 + (1 << 19) / 25e3),
              1e-4);
}

TEST(Formula, NhrAllReduceMakesEachStepOneTransfer) {
  EXPECT_EQ(
      CountTasks(Must(BuildCollective({.count = 1 << 20}, Cluster::Ideal(64), {.algorithm = "nhr"}))
                     .schedule)
          .transfers,
      64 * 12);
}

TEST(Formula, NhrV1TakesRingsAlongRowsAndColumns) {
  ExpectCost(kAllReduce, "nhr_v1", 12, {2 * (3 + 2), 2 * (3.0 / 4 + 2.0 / 12)});
}

TEST(Formula, SlicesFillFromTheFront) {
  std::vector<uint64_t> sizes;
  for (const uint64_t bytes : {1000U, 100U}) {
    for (uint32_t index = 0; index < 3; ++index) {
      sizes.push_back(PartOf({0, bytes}, index, 3).bytes);
    }
  }
  EXPECT_THAT(sizes, testing::ElementsAre(384, 384, 232, 100, 0, 0));
}

}  // namespace
}  // namespace hcclsim
