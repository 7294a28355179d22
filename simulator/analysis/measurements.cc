// The measurement CSV, and what all files of measurements share.
#include "simulator/analysis/measurements.h"

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <filesystem>
#include <map>

#include "hccl/text/csv.h"
#include "hccl/text/file.h"
#include "hccl/text/json_files.h"
#include "hccl/text/numbers.h"

namespace hcclsim {
namespace {

// Whether `mark` could stand before the thousands of `number`, as in 1.200.
bool MayGroupThousands(std::string_view number, char mark) {
  const size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number.size() == at + 4 && !number.starts_with('0');
}

absl::Status AmbiguousTime(std::string_view text) {
  return Invalid(
      "the time {} may have thousands or decimals; write thousands without a mark, or add a fourth "
      "decimal",
      Quoted(text));
}

constexpr auto kColumns =
    std::to_array<std::string_view>({"series", "chip", "servers", "ranks", "op", "dtype", "bytes",
                                     "bytes_meaning", "time_us", "mode"});

constexpr size_t kTimeColumn = 8;

// kColumns, and then the optional ones that the header has.
std::vector<std::string_view> ColumnsOf(std::string_view text) {
  std::vector<std::string_view> columns(kColumns.begin(), kColumns.end());
  const auto has = [](const CsvRow& row, std::string_view column) {
    return std::ranges::any_of(row.cells, [&](std::string cell) {
      std::erase(cell, ' ');
      return SameName(cell, column);
    });
  };
  for (const CsvRow& row : ReadCsv(text).value_or(std::vector<CsvRow>())) {
    if (!has(row, kColumns[kTimeColumn])) continue;
    for (const std::string_view optional : {"site", "expansion_mode", "buffsize_mb"}) {
      if (has(row, optional)) columns.push_back(optional);
    }
    break;
  }
  return columns;
}

absl::Status ReadOptionalCell(std::string_view column, const std::string& cell, Measurement& row) {
  constexpr uint64_t kMostMegabytes = 1 << 20;
  if (cell.empty()) return absl::OkStatus();
  if (column == "site") {
    row.site = cell;
  } else if (column == "expansion_mode") {
    HCCLSIM_ASSIGN_OR_RETURN(row.mode, ParseEnum<ExpansionMode>(cell));
  } else {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t megabytes, ParseUnsigned(cell, 1, kMostMegabytes));
    row.buffsize = megabytes << 20;
  }
  return absl::OkStatus();
}

// A decimal comma among the times shows that a point may stand before thousands. So do semicolons
// between the cells, unless some time has a decimal point.
bool PointMayGroup(std::string_view text, const std::vector<CsvRow>& rows) {
  const auto is_decimal_mark = [&](char mark) {
    return std::ranges::any_of(rows, [&](const CsvRow& row) {
      const std::string& time = row.cells[kTimeColumn];
      const size_t at = time.find_last_of(".,");
      return at != std::string::npos && time[at] == mark && !MayGroupThousands(time, mark);
    });
  };
  return is_decimal_mark(',') || (CsvSeparatorOf(text) == ';' && !is_decimal_mark('.'));
}

absl::StatusOr<Measurement> ReadCsvRow(const CsvRow& csv, std::span<const std::string_view> columns,
                                       bool point_may_group) {
  static constexpr auto kMeanings = std::to_array<std::string_view>(
      {"per_rank_input", "per_rank_output", "total_output", "message"});
  static constexpr auto kModes =
      std::to_array<std::string_view>({"device", "host_loop", "single_call", "in_application",
                                       "device_offset_removed", "device_pipelined"});
  const std::vector<std::string>& cells = csv.cells;
  if (csv.ends_text) return Invalid("the row is cut off");
  Measurement row{.series = cells[0]};
  HCCLSIM_ASSIGN_OR_RETURN(row.chip, At("chip", ParseEnum<Chip>(cells[1])));
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t ranks,
                           At("ranks", ParseUnsigned(cells[3], 1, kMaxRanks)));
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t servers,
                           At("servers", ParseUnsigned(cells[2], 1, ranks)));
  if (ranks % servers != 0) {
    return Invalid("{} ranks do not fill {} servers evenly", ranks, servers);
  }
  row.ranks = static_cast<Rank>(ranks);
  row.servers = static_cast<uint32_t>(servers);
  HCCLSIM_ASSIGN_OR_RETURN(row.op, At("op", ParseOperator(cells[4])));
  HCCLSIM_ASSIGN_OR_RETURN(
      row.dtype,
      At("dtype", ParseEnum<DataType>(SameName(cells[5], "unknown") ? "fp32" : cells[5])));
  HCCLSIM_ASSIGN_OR_RETURN(row.listed_bytes, At("bytes", ParseBytes(cells[6])));
  if (row.listed_bytes > kMaxBufferBytes) {
    return Invalid("bytes is {}; the most is 2 TiB", Quoted(cells[6]));
  }
  HCCLSIM_ASSIGN_OR_RETURN(const size_t meaning,
                           At("bytes_meaning", ParseChoice(cells[7], kMeanings)));
  const bool gathers = row.op == OpType::kAllGather || row.op == OpType::kAllGatherV;
  const bool scatters = row.op == OpType::kReduceScatter || row.op == OpType::kReduceScatterV ||
                        row.op == OpType::kScatter;
  row.data_size =
      row.listed_bytes * ((gathers && meaning == 0) || (scatters && meaning == 1) ? ranks : 1);
  if (point_may_group && MayGroupThousands(cells[kTimeColumn], '.')) {
    return AmbiguousTime(cells[kTimeColumn]);
  }
  HCCLSIM_ASSIGN_OR_RETURN(row.time_us, ParseMeasuredTime(cells[kTimeColumn]));
  HCCLSIM_ASSIGN_OR_RETURN(const size_t mode, At("mode", ParseChoice(cells[9], kModes)));
  row.in_application = mode == 3;
  row.timing = mode < 3 ? static_cast<TimingMode>(mode) : TimingMode::kDevice;
  for (size_t index = kColumns.size(); index < columns.size(); ++index) {
    HCCLSIM_RETURN_IF_ERROR(
        At(columns[index], ReadOptionalCell(columns[index], cells[index], row)));
  }
  return row;
}

absl::StatusOr<Measurements> ReadAny(std::string_view text, const std::string& name,
                                     const MeasurementContext& context) {
  if (CountLogTables(text) > 0) return ReadLog(text, name, context);
  if (JsonLines lines(text); lines.Next() && lines.text().find_first_of("[{") == 0) {
    return ReadProfileJson(text, name, context);
  }
  const std::vector<std::string_view> columns = ColumnsOf(text);
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<CsvRow> rows,
                           At("this is no hccl_test log or profile, and as a measurement CSV",
                              ReadCsvColumns(text, columns)));
  Measurements read;
  const bool point_may_group = PointMayGroup(text, rows);
  for (const CsvRow& row : rows) read.Add(ReadCsvRow(row, columns, point_may_group), row.line);
  return read;
}

absl::StatusOr<Measurements> NotEmpty(absl::StatusOr<Measurements> read) {
  if (!read.ok() || !read->rows.empty()) return read;
  return Invalid("it holds no sound measurement{}",
                 read->skipped.empty() ? "" : "; " + read->skipped.front());
}

bool IsDatabase(const std::string& path) {
  constexpr std::string_view kMagic = "SQLite format 3";
  std::array<char, kMagic.size()> start = {};
  const int file = path == "-" ? -1 : open(path.c_str(), O_RDONLY | O_NONBLOCK);
  if (file < 0) return false;
  const bool found =
      pread(file, start.data(), start.size(), 0) > 0 && std::ranges::equal(start, kMagic);
  close(file);
  return found;
}

using Traits = std::array<std::string, 5>;

Traits TraitsOf(const Measurement& row) {
  return {LowerNameOf(row.op), std::string(NameOf(row.chip)),
          fmt::format("{} rank{}", row.ranks, row.ranks == 1 ? "" : "s"),
          fmt::format("{} server{}", row.servers, row.servers == 1 ? "" : "s"),
          std::string(row.in_application ? "in an application" : NameOf(row.timing))};
}

}  // namespace

void Measurements::Add(absl::StatusOr<Measurement> row, uint32_t line) {
  if (row.ok()) {
    rows.push_back(*std::move(row));
  } else {
    skipped.push_back(fmt::format("line {}: {}", line, MessageOf(row.status())));
  }
}

void SeparateSeries(std::vector<Measurement>& rows) {
  std::map<std::string, Traits> common;  // a trait is empty where the rows of a name differ
  for (const Measurement& row : rows) {
    const Traits traits = TraitsOf(row);
    Traits& shared = common.try_emplace(row.series, traits).first->second;
    for (size_t index = 0; index < traits.size(); ++index) {
      if (shared[index] != traits[index]) shared[index].clear();
    }
  }
  for (Measurement& row : rows) {
    const Traits traits = TraitsOf(row);
    const Traits& shared = common[row.series];
    for (size_t index = 0; index < traits.size(); ++index) {
      if (shared[index].empty()) row.series += ", " + traits[index];
    }
  }
}

absl::StatusOr<double> ParseMeasuredTime(std::string_view text) {
  if (MayGroupThousands(text, ',')) return AmbiguousTime(text);
  std::string digits(text);
  std::ranges::replace(digits, ',', '.');
  absl::StatusOr<double> time = ParseReal(digits);
  if (time.ok() && *time >= 1e-3 && *time < 1e12) return time;
  return Invalid("the time {} is not a number of microseconds above 0, such as 1200.5",
                 Quoted(text));
}

absl::StatusOr<Measurement> RowOf(const MeasurementContext& context, const std::string& series) {
  if (!context.cluster) return Invalid("it does not name its cluster; give --cluster");
  return Measurement{.series = series,
                     .chip = context.cluster->chip(),
                     .servers = context.cluster->servers(),
                     .ranks = context.cluster->ranks(),
                     .dtype = context.dtype,
                     .timing = context.timing.value_or(TimingMode::kDevice)};
}

absl::StatusOr<Measurements> ReadMeasurements(std::string_view text, const std::string& name,
                                              const MeasurementContext& context) {
  return NotEmpty(ReadAny(text, name, context));
}

absl::StatusOr<Measurements> LoadMeasurements(const std::string& path,
                                              const MeasurementContext& context) {
  if (std::error_code error; std::filesystem::is_directory(path, error)) {
    absl::StatusOr<Measurements> read = ReadProfileDatabase(path, context);
    return read.ok() ? At(path, NotEmpty(std::move(read))) : read;
  }
  if (IsDatabase(path)) return At(path, NotEmpty(ReadProfileDatabase(path, context)));
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  return At(path, ReadMeasurements(text, path, context));
}

}  // namespace hcclsim
