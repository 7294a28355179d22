// Presets, routes, faults and cluster files.
#include "hccl/cluster/fabric.h"
#include "hccl/cluster_files/cluster_files.h"
#include "hccl/collectives/collectives.h"
#include "simulator/engine/engine.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using enum LinkKind;
using test::ErrorOf;
using test::Must;
using testing::HasSubstr;

std::optional<LinkKind> KindOf(std::string_view spec, Rank a, Rank b) {
  return Must(Cluster::FromPreset(spec)).fabric().KindBetween(a, b, std::nullopt);
}

// Each pair sends 1 MB at once.
Timing Sends(const Cluster& cluster, const std::vector<std::pair<Rank, Rank>>& pairs) {
  Collective sends{.op = OpType::kBatchSendRecv,
                   .dtype = DataType::kInt8,
                   .counts = std::vector<uint64_t>(size_t{cluster.ranks()} * cluster.ranks()),
                   .zero_copy = true};
  for (const auto& [from, to] : pairs) sends.counts[from * cluster.ranks() + to] = 1'000'000;
  return Must(Simulate(Must(BuildCollective(sends, cluster)).schedule, cluster));
}

double SendMicroseconds(const Cluster& cluster, const std::vector<std::pair<Rank, Rank>>& pairs) {
  return ToMicroseconds(Sends(cluster, pairs).time);
}

// A cluster file of `chip` in which nothing but bytes on links takes time.
Cluster Bare(std::string_view chip, std::string_view rest) {
  ClusterDescription description =
      Must(ReadCluster(fmt::format("format = \"hccl-cluster\"\nversion = 1\nchip = \"{}\"\n{}",
                                   chip, rest)))
          .description();
  for (const Figure& figure : FiguresOf(description)) {
    if (figure.name.ends_with("_us") || figure.name == "memory.rate") *figure.value = 0;
  }
  return Must(Cluster::Create(description));
}

TEST(Presets, WireEachChipAsDocumented) {
  EXPECT_EQ(KindOf("910a:2x8", 0, 3), kHccs);
  EXPECT_EQ(KindOf("910a:2x8", 3, 4), kPcie);
  EXPECT_EQ(KindOf("910a:2x8", 7, 8), kRoce);
  EXPECT_EQ(KindOf("a2:1x16", 0, 7), kHccs);
  EXPECT_EQ(KindOf("a2:1x16", 1, 9), kPcie);
  EXPECT_EQ(KindOf("a2:1x16", 1, 10), kRoce);
  EXPECT_EQ(KindOf("a3:2x2x16", 2, 3), kSio);
  EXPECT_EQ(KindOf("a3:2x2x16", 1, 2), kHccsSwitch);
  EXPECT_EQ(KindOf("a3:2x2x16", 0, 31), kHccsSwitch);
  EXPECT_EQ(KindOf("a3:2x2x16", 0, 32), kRoce);
  EXPECT_EQ(KindOf("950:8+4", 0, 7), kUbMesh);
  EXPECT_EQ(KindOf("950:8+4", 7, 8), kUbClos);
  EXPECT_EQ(KindOf("300i:1x4", 0, 1), kHccs);
  EXPECT_EQ(KindOf("300i:1x4", 1, 2), kPcie);
}

TEST(Presets, ARefusalSaysWhatIsAllowed) {
  for (const auto& [spec, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"a4:1x8", "is not one of ideal, 910a, a2"},
           {"a2:0x8", "from 1 to"},
           {"a2:1x17", "1 to 16"},
           {"a2:2x2x8", "too many parts"},
           {"300i:2x2", "use 1"},
           {"a2:262144x262144", "the most is 262144"},
           {"a2", "CHIP:SHAPE"},
           {"ideal:4,bandwidth=0GB/s", "not a rate"},
           {"ideal:4,latency=-1us", "not a time"},
           {"a2:1x8,hccs.rate=-3", "hccs.rate is -3"},
           {"ideal:4,bandwith=1GB/s", "not an option"}}) {
    EXPECT_THAT(ErrorOf(Cluster::FromPreset(spec)), HasSubstr(message)) << spec;
  }
}

TEST(Routes, OneTransferIsSpreadOverThePlanes) {
  EXPECT_NEAR(
      SendMicroseconds(
          Bare("950", "servers = [{count = 2, devices = 1}]\nub_clos = {rate = 50, planes = 4}"),
          {{0, 1}}),
      5, 1e-5);
}

TEST(Routes, TransfersShareThePlanesOfWhichAFaultSlowsOne) {
  const std::string clos =
      "servers = [{count = 3, devices = 1}]\nub_clos = {rate = 50, planes = 4}\n";
  const Timing whole = Sends(Bare("950", clos), {{0, 1}, {0, 2}});
  EXPECT_NEAR(ToMicroseconds(whole.time), 10, 1e-5);
  ASSERT_EQ(whole.loads.size(), 1);
  EXPECT_EQ(whole.loads[0].links, 3 * 4);
  EXPECT_NEAR(whole.loads[0].busiest.bytes, 2e6 / 4, 1e-3);
  EXPECT_NEAR(SendMicroseconds(Bare("950", clos + "link_fault = [{a = 0, b = 1, factor = 0.2}]"),
                               {{0, 1}, {0, 2}}),
              2e3 / (3 * 50 + 10), 1e-5);
}

TEST(Routes, OversubscriptionSlowsOnlyWhatLeavesALeaf) {
  const Cluster cluster = Bare("a2",
                               "servers = [{count = 4, devices = 1}]\nroce = {rate = \"200Gbps\", "
                               "servers_per_leaf = 2, oversubscription = 4}");
  EXPECT_NEAR(SendMicroseconds(cluster, {{0, 1}, {2, 3}}), 40, 1e-5);
  EXPECT_NEAR(SendMicroseconds(cluster, {{0, 2}, {1, 3}}), 160, 1e-5);
}

constexpr std::string_view kGraph = R"(servers = [{devices = 3}]
link = [{a = 0, b = "left", kind = "port", rate = 10}, {a = "left", b = "right", kind = "port", rate = 5}, {a = 1, b = "right", kind = "port", rate = 10},
        {a = 0, b = "top", kind = "port", rate = 20}, {a = "top", b = "far", kind = "port", rate = 20}, {a = "far", b = 1, kind = "port", rate = 20}]
)";

TEST(Routes, AGraphUsesEveryShortestWayOut) {
  EXPECT_NEAR(SendMicroseconds(Bare("ideal", kGraph), {{0, 1}}), 40, 1e-5);
  EXPECT_NEAR(
      SendMicroseconds(Bare("ideal", std::string(kGraph) + R"(routes = [[0, "left", "right", 1]])"),
                       {{1, 0}}),
      200, 1e-5);
  const Timing apart = Sends(Bare("ideal", kGraph), {{0, 2}});
  ASSERT_FALSE(apart.finished());
  EXPECT_EQ(apart.findings[0].kind, FindingKind::kUnsupported);
}

TEST(Faults, ChangeTheTimeAsArithmeticSays) {
  const std::string pair = "servers = [{devices = 2}]\nhccs.rate = 20\nroce.rate = 10\n";
  EXPECT_NEAR(SendMicroseconds(Bare("a2", pair), {{1, 0}}), 50, 1e-5);
  EXPECT_NEAR(
      SendMicroseconds(Bare("a2", pair + "link_fault = [{a = 0, b = 1, factor = 0.25}]"), {{1, 0}}),
      200, 1e-5);
  EXPECT_NEAR(
      SendMicroseconds(Bare("a2", pair + "link_fault = [{a = 0, b = 1, factor = 0}]"), {{1, 0}}),
      100, 1e-5);
  EXPECT_NEAR(
      SendMicroseconds(Bare("a2", pair + "late_rank = [{rank = 0, delay_us = 7}]"), {{1, 0}}), 57,
      1e-5);
  EXPECT_FALSE(
      Sends(Bare("ideal", "servers = [{devices = 2}]\nlink_fault = [{a = 0, b = 1, factor = 0}]"),
            {{0, 1}})
          .finished());
}

TEST(ClusterFile, ReadsBackAsTheSameCluster) {
  std::vector<Cluster> clusters = {
      Bare("ideal",
           std::string(kGraph) +
               "routes = [[0, \"top\", \"far\", 1]]\nlate_rank = [{rank = 1, delay_us = 2}]"),
      Bare("a2",
           "servers = [{devices = [4, 2], name = \"a \\\"b\\\"\\n\\u007f\"}]\nlimits.streams = 7")};
  for (const char* spec :
       {"ideal:3,latency=2us", "910a:2x4", "a2:8+4", "a3:2x2x4", "950:2x8", "300i:1x4"}) {
    clusters.push_back(Must(Cluster::FromPreset(spec)));
  }
  for (const Cluster& cluster : clusters) {
    const Cluster again = Must(ReadCluster(ClusterFileText(cluster)));
    EXPECT_EQ(SendMicroseconds(again, {{0, 1}}), SendMicroseconds(cluster, {{0, 1}}));
    EXPECT_EQ(again.ranks(), cluster.ranks());
    EXPECT_EQ(again.limits().streams, cluster.limits().streams);
    EXPECT_EQ(again.description().servers[0].name, cluster.description().servers[0].name);
    EXPECT_EQ(again.PodOf(again.ranks() - 1), cluster.PodOf(cluster.ranks() - 1));
  }
}

TEST(ClusterFile, AFigureThatIsGivenAloneKeepsItsWholeMeaning) {
  const auto read = [](const std::string& figures) {
    const std::string head = "format = 'hccl-cluster'\nversion = 1\nchip = 'a3'\n";
    return Must(ReadCluster(head + "servers = [{devices = 2}]\n" + figures)).description();
  };
  const ClusterDescription given =
      read("memory.rate = 3822\naicpu.task_us = 2\naicpu.launch_us = 5");
  EXPECT_EQ(given.link(LinkKind::kMemory).stream_rate, 0);
  EXPECT_EQ(given.mode(ExpansionMode::kAiCpu).ForkMicroseconds(), 2);
  EXPECT_EQ(given.mode(ExpansionMode::kAiCpu).interval_us, 0);
  EXPECT_GT(given.mode(ExpansionMode::kAiv).fork_us, 0);
  EXPECT_GT(given.mode(ExpansionMode::kAiv).in_flight_bytes, 0);
  EXPECT_GT(given.mode(ExpansionMode::kAiv).signal_us, 0);
  const ClusterDescription plain = read("aiv.stream_rate = 50\nsio.signal_us = 2");
  EXPECT_EQ(plain.mode(ExpansionMode::kAiv).in_flight_bytes, 0);
  EXPECT_EQ(plain.mode(ExpansionMode::kAiv).signal_us, 0);
  EXPECT_EQ(plain.link(LinkKind::kHccsSwitch).signal_us,
            given.link(LinkKind::kHccsSwitch).signal_us);
  const ClusterDescription both = read("aicpu.task_us = 2\naicpu.fork_us = 0.5");
  EXPECT_EQ(both.mode(ExpansionMode::kAiCpu).ForkMicroseconds(), 0.5);
}

TEST(ClusterFile, ARefusalNamesTheFieldAndItsValue) {
  for (const auto& [text, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"version = 2", "line 3: version: \"2\""},
           {"version = 1\n[hccs]\nrat = 3",
            "line 5: unknown key \"hccs.rat\"; did you mean \"rate\"?"},
           {"version = 1\n[hcss]", "did you mean \"hccs\"?"},
           {"version = 1\nhccs.rate = \"fast\"", "line 4: hccs.rate: \"fast\""},
           {"version = 1\nservers = [{devices = [1, 1]}]",
            "servers[0].devices[0] and servers[0].devices[1] are both 1"},
           {"version = 1\nservers = [{devices = 2}]\nlink = [{a = 0, b = 2, kind = \"hccs\"}]",
            "link[0]: rank: \"2\""},
           {"version = 1\nservers = [", "line 4: not valid TOML"},
           {"version = 1", "has no server"}}) {
    EXPECT_THAT(
        ErrorOf(ReadCluster(std::string("format = \"hccl-cluster\"\nchip = \"a2\"\n") + text)),
        HasSubstr(message));
  }
}

}  // namespace
}  // namespace hcclsim
