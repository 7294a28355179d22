#include <numeric>

#include "simulator/analysis/bound.h"
#include "simulator/analysis/critical_path.h"
#include "simulator/analysis/study.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Must;

struct Explained {
  Picoseconds time;
  CriticalPath path;

  double Microseconds(Expense expense) const {
    return ToMicroseconds(path.expenses[static_cast<size_t>(expense)]);
  }
};

Explained Explain(const Collective& collective, const Cluster& cluster,
                  const std::string& algorithm) {
  const Schedule schedule =
      Must(BuildCollective(collective, cluster, {.algorithm = algorithm})).schedule;
  CriticalPathFinder finder(schedule.resources);
  const Picoseconds time = Must(Simulate(schedule, cluster, {.observers = {&finder}})).time;
  return {time, finder.Find()};
}

TEST(CriticalPath, SplitsTextbookCasesAsArithmeticDoes) {
  const Collective gather{.op = OpType::kAllGather, .count = 25'000};  // 4 us a block
  const Explained ring = Explain(gather, Cluster::Ideal(4), "ring");
  EXPECT_EQ(ring.Microseconds(Expense::kHandshake), 3 * 2);
  EXPECT_EQ(ring.Microseconds(Expense::kWire), 3 * (1 + 4));
  EXPECT_EQ(ring.Microseconds(Expense::kContention), 0);
  const Explained mesh =
      Explain(gather, Must(Cluster::FromPreset("ideal:4,host.launch_us=9")), "mesh");
  EXPECT_EQ(mesh.Microseconds(Expense::kLaunch), 9);
  EXPECT_EQ(mesh.Microseconds(Expense::kWire), 1 + 4);
  EXPECT_EQ(mesh.Microseconds(Expense::kContention), 2 * 4);
}

TEST(CriticalPath, SumsToTheTimeAndNothingBeatsTheBound) {
  for (const char* spec :
       {"ideal:6", "a2:2x4", "a2:3+2", "a3:2x2x4", "950:2x4", "910a:1x8", "300i:1x4"}) {
    const Cluster cluster = Must(Cluster::FromPreset(spec));
    for (const OpType op : AllOperators()) {
      const Collective collective =
          Must(WithDataSize({.op = op, .zero_copy = true}, cluster.ranks(), 32 << 20));
      const double bound_us = LowerBound(collective, cluster, cluster.ranks()).total_us();
      EXPECT_GT(bound_us, 0);
      for (const std::string& algorithm :
           AllAlgorithmsFor(op, cluster, AlgorithmRegistry::BuiltIn())) {
        const Explained run = Explain(collective, cluster, algorithm);
        ASSERT_EQ(std::reduce(run.path.expenses.begin(), run.path.expenses.end()), run.time)
            << spec << NameOf(op) << algorithm;
        ASSERT_GE(ToMicroseconds(run.time), bound_us) << spec << NameOf(op) << algorithm;
      }
    }
  }
}

TEST(Bound, IsTheTextbookOneOnTheIdealCluster) {
  EXPECT_NEAR(LowerBound({.count = 1'000'000}, Cluster::Ideal(8), 8).total_us(),
              1 + 2 * 7.0 / 8 * 160, 1e-9);
  EXPECT_EQ(LowerBound({.op = OpType::kAllToAll, .count = 1 << 20},
                       Must(Cluster::FromPreset("a2:2x8")), 16)
                .cut,
            "server");
}

}  // namespace
}  // namespace hcclsim
