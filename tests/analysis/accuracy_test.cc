// Reading measurements, the accuracy of the presets, and calibration.
#include "hccl/text/csv.h"
#include "simulator/analysis/calibrate.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Must;
using testing::HasSubstr;

MeasurementContext On(std::string_view spec, std::optional<OpType> op = std::nullopt) {
  return {Must(Cluster::FromPreset(spec)), op};
}

TEST(Accuracy, ThePresetsMeetTheirTargets) {
  const Measurements measured = Must(LoadMeasurements("bench/accuracy/collectives.csv", {}));
  EXPECT_THAT(measured.skipped, testing::IsEmpty());
  const Errors errors =
      AccuracyOf(measured.rows, Must(Predict(measured.rows, nullptr, {}))).benchmarks;
  EXPECT_LE(*errors.large, 0.10);
  EXPECT_LE(*errors.all, 0.20);
}

// A figure at an end of its range makes up for a fault elsewhere.
TEST(Accuracy, EveryFittedFigureIsInsideItsPhysicalRange) {
  const auto columns = std::to_array<std::string_view>({"chip", "figure", "least", "most"});
  const std::vector<CsvRow> ranges =
      Must(ReadCsvColumns(test::FileText("bench/accuracy/figures.csv"), columns));
  size_t fitted = 0;
  for (const Chip chip : {Chip::k910A, Chip::kA2, Chip::kA3, Chip::k950, Chip::k300I}) {
    ClusterDescription preset = ChipDefaults(chip);
    for (const Figure& figure : FiguresOf(preset)) {
      if (preset.basis[figure.name] != "fitted" || figure.name.starts_with("timing.")) continue;
      const auto range = std::ranges::find_if(ranges, [&](const CsvRow& row) {
        return row.cells[0] == NameOf(chip) && row.cells[1] == figure.name;
      });
      ASSERT_NE(range, ranges.end()) << figure.name;
      EXPECT_GT(*figure.value, std::stod(range->cells[2])) << figure.name;
      EXPECT_LT(*figure.value, std::stod(range->cells[3])) << figure.name;
      ++fitted;
    }
  }
  EXPECT_EQ(fitted, ranges.size());
}

TEST(Csv, GivesTheSiteModeAndBufferSize) {
  const Measurements read = Must(ReadMeasurements(
      "series,chip,servers,ranks,op,dtype,bytes,bytes_meaning,time_us,mode,buffsize_mb,site,"
      "expansion_mode\n"
      "s,a3,1,2,allreduce,fp32,8,message,5,device,256,lab,aiv\n"
      "s,a3,1,2,allreduce,fp32,8,message,5,device,,,\n"
      "s,a3,1,2,allreduce,fp32,8,message,5,device,,,gpu\n",
      "csv", {}));
  ASSERT_EQ(read.rows.size(), 2);
  EXPECT_EQ(read.rows[0].site, "lab");
  EXPECT_EQ(read.rows[0].buffsize, uint64_t{256} << 20);
  EXPECT_THAT(read.skipped, testing::ElementsAre(HasSubstr("line 4: expansion_mode: \"gpu\"")));
  const std::vector<double> times = Must(Predict(read.rows, nullptr, {}));
  EXPECT_LT(5 * times[0], times[1]);
}

// What a loop of AllReduces of several sizes would measure on `spec`, from the smallest.
std::vector<Measurement> LoopOn(std::string_view spec) {
  const Cluster truth = Must(Cluster::FromPreset(spec));
  std::vector<Measurement> rows;
  for (uint64_t bytes = 8 << 10; bytes <= 128 << 20; bytes *= 8) {
    rows.push_back({.ranks = truth.ranks(), .data_size = bytes, .timing = TimingMode::kHostLoop});
  }
  const std::vector<double> times = Must(Predict(rows, &truth.description(), {}));
  for (size_t index = 0; index < rows.size(); ++index) rows[index].time_us = times[index];
  return rows;
}

TEST(Calibrate, SiteFitsOnlyTheConstantAndTheFloor) {
  const std::vector<Measurement> rows =
      LoopOn("a2:1x8,timing.host_loop_us=333,timing.host_loop_constant_us=77");
  const Calibration fit = Must(Calibrate(rows, ChipDefaults(Chip::kA2), {"site"}, {}));
  EXPECT_EQ(fit.figures.size(), 2);
  EXPECT_EQ(fit.description.host_loop_us, 333);
  EXPECT_EQ(fit.description.host_loop_constant_us, 77);
}

TEST(Calibrate, LowersAFloorThatNoRowReachesOnlyToTheShortestTime) {
  const std::vector<Measurement> rows = LoopOn("a2:1x2,timing.host_loop_us=0");
  const Calibration fit = Must(Calibrate(rows, ChipDefaults(Chip::kA2), {"site"}, {}));
  EXPECT_NEAR(fit.description.host_loop_us, rows[0].time_us, 0.01);
}

TEST(Calibrate, LeavesANamedFigureThatIsZeroAndSaysSo) {
  const std::vector<Measurement> rows = LoopOn("a2:1x2");
  const ClusterDescription start = ChipDefaults(Chip::kA2);
  const Calibration fit = Must(Calibrate(rows, start, {"host.stream_rate"}, {}));
  ASSERT_EQ(fit.figures.size(), 1);
  EXPECT_EQ(fit.figures[0].after, 0);
  EXPECT_FALSE(fit.figures[0].determined);
  EXPECT_FALSE(Calibrate(rows, start, {"ub_mesh.rate"}, {}).ok());
}

TEST(Accuracy, IsTheMeanOverSeriesOfTheMedianError) {
  const auto row = [](const char* series, uint64_t bytes) {
    return Measurement{.series = series, .listed_bytes = bytes, .time_us = 100};
  };
  const std::vector<Measurement> rows = {row("a", 1), row("a", 2), row("a", kLargeBytes),
                                         row("b", 1)};
  const Errors errors = AccuracyOf(rows, std::vector<double>{110, 50, 120, 140}).benchmarks;
  EXPECT_NEAR(*errors.all, (0.2 + 0.4) / 2, 1e-12);
  EXPECT_NEAR(*errors.large, 0.2, 1e-12);
}

TEST(Log, IsUsedAsFarAsItIsSound) {
  const Measurements read = Must(ReadMeasurements(R"(launching
data_size(Bytes): | aveg_time(us): | alg_bandwidth(GB/s): | check_result:
8192              | 100.50         | 0.08151              | success
16384             | 101.00         | 0.16222              | failed
 data_size(Bytes) | avg_time(us) | alg_bandwidth(GB/s) | check_result
            32768 |        102.5 |               0.297 |         NULL
65536             | 10)",
                                                  "log", On("a2:1x8", OpType::kAllReduce)));
  ASSERT_EQ(read.rows.size(), 2);
  EXPECT_EQ(read.rows[1].data_size, 32768);
  EXPECT_EQ(read.rows[1].time_us, 102.5);
  EXPECT_THAT(read.skipped, testing::ElementsAre("line 4: its check failed",
                                                 HasSubstr("line 7: the row is cut off")));
}

TEST(Profiles, AllThreeFormsGiveTheSameCalls) {
  SKIP_WITHOUT_SHARED_DATA();
  const auto sizes = [](const std::string& file) {
    std::vector<double> found;
    for (const Measurement& row :
         Must(LoadMeasurements(test::SharedData("profiler/" + file), On("a2:1x8"))).rows) {
      found.push_back(static_cast<double>(row.data_size));
    }
    return found;
  };
  const std::string folder = "/rank0_ascend_pt/ASCEND_PROFILER_OUTPUT/";
  const std::vector<double> traced = sizes("allreduce_8rank_2025" + folder + "trace_view.json");
  EXPECT_EQ(traced[0], 4 * 4097000);
  EXPECT_EQ(sizes("allreduce_8rank_2025_db" + folder + "ascend_pytorch_profiler_0.db"), traced);
  const std::vector<double> inferred =
      sizes("allreduce_8rank_2025" + folder + "communication.json");
  ASSERT_EQ(inferred.size(), traced.size());
  for (size_t index = 0; index < traced.size(); ++index) {
    EXPECT_NEAR(inferred[index] / traced[index], 1, 0.01);
  }
}

TEST(Calibrate, RecoversKnownFiguresAndNamesTheRest) {
  const ClusterDescription truth =
      Must(Cluster::FromPreset(
               "a2:1x8,hccs.rate=25,host.launch_us=45,transfer.reduce_efficiency=0.7,roce.rate=11"))
          .description();
  std::vector<Measurement> rows;
  for (const OpType op : {OpType::kAllReduce, OpType::kAllGather, OpType::kAllToAll}) {
    for (uint64_t bytes = 8 << 10; bytes <= 128 << 20; bytes *= 4) {
      rows.push_back({.series = LowerNameOf(op),
                      .ranks = 8,
                      .op = op,
                      .data_size = bytes,
                      .listed_bytes = bytes});
    }
  }
  const std::vector<double> times = Must(Predict(rows, &truth, {}));
  for (size_t index = 0; index < rows.size(); ++index) rows[index].time_us = times[index];

  std::map<std::string, FittedFigure> fitted;
  for (const FittedFigure& figure :
       Must(Calibrate(rows, Must(Cluster::FromPreset("a2:1x8")).description(), {}, {})).figures) {
    fitted[figure.name] = figure;
  }
  for (const auto& [name, value] : {std::pair("hccs.rate", 25.0),
                                    {"host.launch_us", 45},
                                    {"transfer.reduce_efficiency", 0.7}}) {
    EXPECT_NEAR(fitted[name].after / value, 1, 0.02) << name;
  }
  EXPECT_TRUE(fitted["hccs.rate"].determined);
  EXPECT_FALSE(fitted["roce.rate"].determined);
  EXPECT_EQ(fitted["roce.rate"].after, fitted["roce.rate"].before);
}

}  // namespace
}  // namespace hcclsim
