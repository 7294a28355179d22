// Times taken on hardware, from the files that people have them in.
#pragma once

#include <string>
#include <vector>

#include "simulator/engine/engine.h"

namespace hcclsim {

struct Measurement {
  std::string series;
  Chip chip = Chip::kA2;
  uint32_t servers = 1;
  Rank ranks = 1;
  OpType op = OpType::kAllReduce;
  DataType dtype = DataType::kFp32;
  uint64_t data_size = 0;     // as hccl_test counts it
  uint64_t listed_bytes = 0;  // as the source gives it
  TimingMode timing = TimingMode::kDevice;
  bool in_application = false;  // includes waiting for peers
  double time_us = 0;
  std::string site;                   // one group's machines and software; may be empty
  std::optional<ExpansionMode> mode;  // these two, where the source states them
  std::optional<uint64_t> buffsize;
  // Of a call in a profile: the time from its first transfer with a peer to its end.
  std::optional<double> transfer_us;
};

// What a log or profile does not say. The CSV says it all.
struct MeasurementContext {
  std::optional<Cluster> cluster;
  std::optional<OpType> op;
  DataType dtype = DataType::kFp32;
  std::optional<TimingMode> timing;  // by default host-loop for a log
};

struct Measurements {
  std::vector<Measurement> rows;
  std::vector<std::string> skipped;  // the place of each row that is not used, and why

  void Add(absl::StatusOr<Measurement> row, uint32_t line);
};

// Reads a measurement CSV, an hccl_test log, a trace JSON, a communication.json, a profiler's
// SQLite export or a profile folder, told apart by content. A file with no sound row is an error.
absl::StatusOr<Measurements> LoadMeasurements(const std::string& path,
                                              const MeasurementContext& context);
// The same for a text. `name` names the series where the text does not.
absl::StatusOr<Measurements> ReadMeasurements(std::string_view text, const std::string& name,
                                              const MeasurementContext& context);

// A series is one chip, shape, operator and timing. Where the rows of one name differ in any of
// these, the difference is added to their names.
void SeparateSeries(std::vector<Measurement>& rows);

// Between the readers of each kind of file.
absl::StatusOr<double> ParseMeasuredTime(std::string_view text);
size_t CountLogTables(std::string_view text);
// Each table is a series.
absl::StatusOr<Measurements> ReadLog(std::string_view text, const std::string& name,
                                     const MeasurementContext& context);
absl::StatusOr<Measurement> RowOf(const MeasurementContext& context, const std::string& series);
absl::StatusOr<Measurements> ReadProfileJson(std::string_view text, const std::string& name,
                                             const MeasurementContext& context);
// A SQLite export, or a folder.
absl::StatusOr<Measurements> ReadProfileDatabase(const std::string& path,
                                                 const MeasurementContext& context);

}  // namespace hcclsim
