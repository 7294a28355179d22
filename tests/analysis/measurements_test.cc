// Reading hccl_test logs and the measurement CSV.
#include "simulator/analysis/measurements.h"

#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::ErrorOf;
using test::Must;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kLogHeader =
    "data_size(Bytes): | aveg_time(us): | alg_bandwidth(GB/s): | check_result:\n";
constexpr std::string_view kCsvHeader =
    "series,chip,servers,ranks,op,dtype,bytes,bytes_meaning,mode,time_us\n";

absl::StatusOr<Measurements> Read(const std::string& text) {
  return ReadMeasurements(text, "log", {Must(Cluster::FromPreset("a2:1x8")), OpType::kAllReduce});
}

template <typename Value>
std::vector<Value> Column(const Measurements& read, Value Measurement::* field) {
  std::vector<Value> values;
  values.reserve(read.rows.size());
  for (const Measurement& row : read.rows) values.push_back(row.*field);
  return values;
}

std::string CsvOfTimes(char separator, std::initializer_list<const char*> times) {
  std::string header(kCsvHeader);
  std::string start = "s,a2,1,8,allreduce,fp32,64M,message,device,";
  std::ranges::replace(header, ',', separator);
  std::ranges::replace(start, ',', separator);
  for (const char* time : times) header += start + time + "\n";
  return header;
}

TEST(Log, MayHaveAPrefixOnEachLine) {
  for (const char* prefix : {"[1,0]<stdout>:", "0: ", "2026-01-01 10:00:00 ", "\x1b[0m",
                             "node1  | ", "10:00:00 | INFO | "}) {
    const Measurements read = Must(Read(fmt::format(
        "{0}{1}{0}1024 | 100.50 | 0.01 | success\n{0}rank 3\n{0}64M | 128 | 0.01 | success\n{0}40",
        prefix, kLogHeader)));
    EXPECT_THAT(Column(read, &Measurement::data_size), ElementsAre(1024, 64 << 20)) << prefix;
    EXPECT_THAT(Column(read, &Measurement::time_us), ElementsAre(100.5, 128)) << prefix;
    EXPECT_THAT(read.skipped, ElementsAre(HasSubstr("line 5: the row is cut off"))) << prefix;
  }
}

TEST(Log, EveryRowIsReadOrNamed) {
  const Measurements read =
      Must(Read(std::string(kLogHeader) + "2026-01-01 10:00:00 2048 | 128 | 0.016 | success\n"
                                          "\x1b[0m4096 | 130 | 0.03 | \x1b[32msuccess\x1b[0m\n"
                                          "8 192 | 140 | 0.1 | success\n"
                                          "16384x | 150 | 0.1 | success\n"));
  EXPECT_THAT(Column(read, &Measurement::data_size), ElementsAre(2048, 4096));
  EXPECT_THAT(read.skipped, ElementsAre(HasSubstr("line 4: \"8 192\" is not a size"),
                                        HasSubstr("line 5: \"16384x\" is not a size")));
}

TEST(Log, EachTableIsASeriesAndThoseOfOtherJobsAreSkipped) {
  std::string text;
  for (const char* title :
       {"$ mpirun -n 8 ./bin/all_reduce_test -n 20", "mpirun -n 8 all_gather_test",
        "mpirun -np 16 /opt/hccl_test/all_reduce_test", "again",
        "simulated alltoall of fp32 on 8 ranks of a2, algorithm \"mesh\""}) {
    text += fmt::format("{}\n{}1024 | 100 | 0.01 | success\n", title, kLogHeader);
  }
  const Measurements read = Must(Read(text));
  EXPECT_THAT(Column(read, &Measurement::series), ElementsAre("log:2", "log:11"));
  EXPECT_THAT(read.skipped,
              ElementsAre("line 6: its table is of allgather, and --op is allreduce",
                          "line 9: its table is of 16 ranks, and --cluster has 8",
                          "line 15: its table is of alltoall, and --op is allreduce"));
}

TEST(Csv, ANumberWithACommaIsNotCutShort) {
  EXPECT_THAT(ErrorOf(Read(CsvOfTimes(',', {"1,200.5"}))),
              HasSubstr("line 2 has 11 cells and its header 10; if \"1,200.5\" is one number"));
  EXPECT_THAT(ErrorOf(Read("chip,servers,ranks,op,dtype,bytes,bytes_meaning,mode,time_us,series\n"
                           "a2,1,8,allreduce,fp32,64M,message,device,1,200.5,s\n")),
              HasSubstr("\"1,200.5\""));
  EXPECT_THAT(Column(Must(Read(CsvOfTimes(',', {"90,a note", "91,,"}))), &Measurement::time_us),
              ElementsAre(90, 91));
}

TEST(Csv, APointBeforeThreeDigitsIsDecimalUnlessTheFileSuggestsThousands) {
  for (const std::string& text :
       {CsvOfTimes(',', {"1.200", "90"}), CsvOfTimes('\t', {"1.200", "90"}),
        CsvOfTimes(';', {"1.200", "90.0"})}) {
    EXPECT_THAT(Column(Must(Read(text)), &Measurement::time_us), ElementsAre(1.2, 90)) << text;
  }
  for (const std::string& text :
       {CsvOfTimes(';', {"1.200", "90,0"}), CsvOfTimes(';', {"1.200", "90"}),
        CsvOfTimes('\t', {"1.200", "90,0"})}) {
    const Measurements read = Must(Read(text));
    EXPECT_THAT(Column(read, &Measurement::time_us), ElementsAre(90)) << text;
    EXPECT_THAT(read.skipped, ElementsAre(HasSubstr("line 2: the time \"1.200\" may have")));
  }
}

TEST(Csv, AllMissingColumnsAreNamedAtOnce) {
  EXPECT_THAT(ErrorOf(Read("series,chip,ranks,op,dtype,bytes,time_us\n")),
              testing::EndsWith("has the columns servers, bytes_meaning, mode"));
}

TEST(Csv, RunsThatShareANameAreSeparateSeries) {
  Measurements read = Must(Read(std::string(kCsvHeader) +
                                "s,a2,1,8,allreduce,fp32,1M,message,device,90\n"
                                "s,910C,1,8,allgather,fp32,1M,message,device,90\n"
                                "t,a2,1,8,allreduce,fp32,1M,message,device,90\n"
                                "t,910B3,1,8,allreduce,bf16,2M,message,device_pipelined,90\n"));
  EXPECT_THAT(read.skipped, IsEmpty());
  SeparateSeries(read.rows);
  EXPECT_THAT(Column(read, &Measurement::series),
              ElementsAre("s, allreduce, a2", "s, allgather, a3", "t", "t"));
}

}  // namespace
}  // namespace hcclsim
