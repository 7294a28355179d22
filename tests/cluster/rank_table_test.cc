#include <fmt/format.h>

#include "hccl/cluster/fabric.h"
#include "hccl/cluster_files/cluster_files.h"
#include "hccl/text/csv.h"
#include "hccl/text/file.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::ErrorOf;
using test::Must;
using testing::HasSubstr;

std::string Table(std::string_view first, std::string_view second) {
  return fmt::format(
      R"({{"version":"1.0","server_list":[{{"server_id":"a","device":[{}]}},{{"server_id":"b","device":[{}]}}]}})",
      first, second);
}

std::string Device(int device, int rank, std::string_view address = "") {
  return fmt::format(R"({{"device_id":"{}","rank_id":"{}","device_ip":"{}"}})", device, rank,
                     address);
}

TEST(RankTable, SeatsRanksWhateverTheirOrderInTheFile) {
  const Cluster cluster = Must(
      ReadCluster(Table(Device(5, 2), Device(1, 1) + "," + Device(7, 0) + ", // a comment\n")));
  EXPECT_EQ(cluster.chip(), Chip::kA2);
  EXPECT_EQ(cluster.description().servers[0].name, "b");
  EXPECT_THAT((std::vector{cluster.DeviceOf(0), cluster.DeviceOf(1), cluster.DeviceOf(2)}),
              testing::ElementsAre(7, 1, 5));
  EXPECT_EQ(Must(ReadCluster(Table(Device(0, 0), Device(0, 1)), {.chip = Chip::k910A})).chip(),
            Chip::k910A);
}

TEST(RankTable, ARefusalNamesThePathAndBothEntries) {
  EXPECT_EQ(ErrorOf(ReadCluster(Table(Device(0, 0), Device(0, 0)))),
            "server_list[0].device[0].rank_id and server_list[1].device[0].rank_id are both 0; "
            "they must differ");
  for (const auto& [table, message] : std::initializer_list<std::pair<std::string, const char*>>{
           {Table(Device(3, 0) + "," + Device(3, 1), Device(0, 2)),
            "device[0].device_id and server_list[0].device[1].device_id are both \"3\""},
           {Table(Device(0, 0, "10.0.0.1"), Device(0, 1, "10.0.0.1")), "device_ip are both"},
           {Table(Device(0, 0, "10.0.0"), Device(0, 1)), "use an IPv4 or IPv6 address"},
           {Table(Device(0, 0), Device(0, 2)),
            "server_list[1].device[0].rank_id is \"2\"; use 0 to 1"},
           {Table(Device(0, 0) + "," + Device(1, 2), Device(0, 1)),
            "consecutive ranks within each server"},
           {Table(Device(0, 0), R"({"rank_id":"1"})"),
            "server_list[1].device[0].device_id is missing"},
           {Table(Device(0, 0), ""), "is empty"},
           {R"({"status":"initializing","version":"1.0","server_list":[]})",
            "status is \"initializing\""},
           {R"({"version":"1.2","prefill_device_list":[]})", "not an HCCL rank table"},
           {"{\n\"version\": \"1.0\"\n\"server_list\": []}", "not valid JSON at line 3"}}) {
    EXPECT_THAT(ErrorOf(ReadCluster(table)), HasSubstr(message));
  }
}

TEST(RankTable, EverySampleGivesItsPublishedFacts) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::vector<CsvRow> rows =
      Must(ReadCsv(test::FileText(test::SharedData("ranktables/SOURCES.tsv"))));
  ASSERT_GT(rows.size(), 10);
  for (const CsvRow& row : std::span(rows).subspan(1)) {
    const std::string& file = row.cells[0];
    SCOPED_TRACE(file);
    const absl::StatusOr<Cluster> cluster = LoadCluster(test::SharedData("ranktables/" + file));
    if (row.cells[5] == "no") {
      EXPECT_THAT(ErrorOf(cluster),
                  HasSubstr(file.starts_with("v2") ? "obsolete draft" : "server_id are both"));
      continue;
    }
    ASSERT_EQ(ErrorOf(cluster), "OK");
    std::vector<size_t> sizes;
    for (const Server& server : cluster->description().servers) {
      sizes.push_back(server.devices.size());
    }
    const std::map<std::string_view, std::string> facts = {
        {"ranks", std::to_string(cluster->ranks())},
        {"peers", std::to_string(cluster->ranks())},
        {"servers", std::to_string(cluster->servers())},
        {"devices_per_server", fmt::format("{}", fmt::join(sizes, "+"))},
        {"super_pods", std::to_string(cluster->PodOf(cluster->ranks() - 1) + 1)},
        {"edges", std::to_string(cluster->description().graph.size())}};
    for (const std::string_view fact : Split(row.cells[4], ";")) {
      const std::vector<std::string_view> sides = Split(fact, "=");
      EXPECT_EQ(facts.contains(sides[0]) ? facts.at(sides[0]) : sides.back(), sides.back()) << fact;
    }
  }
}

TEST(RankTable, ATopologyFileGivesTheLinks) {
  SKIP_WITHOUT_SHARED_DATA();
  const Cluster cluster = Must(LoadCluster(
      test::SharedData("ranktables/v2_manual_2x2.ranktable.json"),
      {.topology = test::FileText(test::SharedData("ranktables/v2_manual_2x2.topo.json"))}));
  EXPECT_EQ(cluster.fabric().KindBetween(0, 1, std::nullopt), LinkKind::kUbMesh);
  EXPECT_EQ(cluster.fabric().KindBetween(0, 3, std::nullopt), LinkKind::kUbClos);
  EXPECT_EQ(cluster.fabric().PathBetween(0, 3, std::nullopt).routes[0][0].rate, 6 * 48);
}

}  // namespace
}  // namespace hcclsim
