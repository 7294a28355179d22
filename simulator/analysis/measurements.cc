// The measurement CSV and hccl_test logs.
#include "simulator/analysis/measurements.h"

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>

#include "hccl/text/csv.h"
#include "hccl/text/file.h"
#include "hccl/text/json_files.h"
#include "hccl/text/numbers.h"

namespace hcclsim {
namespace {

absl::StatusOr<double> ParseTime(std::string_view text) {
  // A decimal comma, unless it could also stand before thousands.
  std::string digits(text);
  if (const size_t comma = text.find(','); comma < text.size() && text.size() - comma != 4) {
    digits[comma] = '.';
  }
  absl::StatusOr<double> time = ParseReal(digits);
  if (time.ok() && *time >= 1e-3 && *time < 1e12) return time;
  return Invalid("the time {} is not a number of microseconds above 0, such as 12.5", Quoted(text));
}

absl::StatusOr<Chip> ParseChip(std::string_view text) {
  const std::string name = Lowered(text);
  if (name.starts_with("910b")) return Chip::kA2;
  return name.starts_with("910c") || name.starts_with("910_93") ? Chip::kA3 : ParseEnum<Chip>(text);
}

constexpr auto kColumns =
    std::to_array<std::string_view>({"series", "chip", "servers", "ranks", "op", "dtype", "bytes",
                                     "bytes_meaning", "time_us", "mode"});

absl::StatusOr<Measurement> ReadCsvRow(const CsvRow& csv) {
  static constexpr auto kMeanings = std::to_array<std::string_view>(
      {"per_rank_input", "per_rank_output", "total_output", "message"});
  static constexpr auto kModes =
      std::to_array<std::string_view>({"device", "host_loop", "single_call", "in_application",
                                       "device_offset_removed", "device_pipelined"});
  const std::vector<std::string>& cells = csv.cells;
  if (csv.ends_text) return Invalid("the row is cut off");
  Measurement row{.series = cells[0]};
  HCCLSIM_ASSIGN_OR_RETURN(row.chip, At("chip", ParseChip(cells[1])));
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
  HCCLSIM_ASSIGN_OR_RETURN(row.time_us, ParseTime(cells[8]));
  HCCLSIM_ASSIGN_OR_RETURN(const size_t mode, At("mode", ParseChoice(cells[9], kModes)));
  row.in_application = mode == 3;
  row.timing = mode < 3 ? static_cast<TimingMode>(mode) : TimingMode::kDevice;
  return row;
}

void Keep(absl::StatusOr<Measurement> row, uint32_t line, Measurements& into) {
  if (row.ok()) {
    into.rows.push_back(*std::move(row));
  } else {
    into.skipped.push_back(fmt::format("line {}: {}", line, MessageOf(row.status())));
  }
}

absl::StatusOr<Measurement> ReadLogRow(Measurement row,
                                       const std::vector<std::string_view>& cells) {
  static constexpr auto kVerdicts = std::to_array<std::string_view>({"success", "NULL", "failed"});
  const absl::StatusOr<size_t> verdict = ParseChoice(cells.size() > 3 ? cells[3] : "", kVerdicts);
  if (!verdict.ok()) return Invalid("the row is cut off, or has no check_result");
  if (*verdict == 2) return Invalid("its check failed");
  HCCLSIM_ASSIGN_OR_RETURN(row.data_size, ParseUnsigned(cells[0], 0, kMaxBufferBytes));
  row.listed_bytes = row.data_size;
  HCCLSIM_ASSIGN_OR_RETURN(row.time_us, ParseTime(cells[1]));
  return row;
}

bool IsLogHeader(std::string_view line) {
  const std::string header = Lowered(line);
  return header.starts_with("data_size") && header.find('|') != std::string::npos;
}

absl::StatusOr<Measurements> ReadLog(std::string_view text, const std::string& name,
                                     const MeasurementContext& context) {
  if (!context.op) {
    return Invalid("an hccl_test log does not name its operator; give --op and --cluster");
  }
  HCCLSIM_ASSIGN_OR_RETURN(Measurement base, RowOf(context, name));
  base.op = *context.op;
  base.timing = context.timing.value_or(TimingMode::kHostLoop);
  Measurements read;
  bool in_table = false;
  for (Lines lines(text); lines.Next();) {
    const std::vector<std::string_view> cells = Split(lines.text(), "|");
    in_table = in_table || IsLogHeader(lines.text());
    const bool starts_with_size =
        !cells[0].empty() && cells[0].find_first_not_of("0123456789") == std::string_view::npos;
    if (in_table && starts_with_size) Keep(ReadLogRow(base, cells), lines.number(), read);
  }
  return read;
}

absl::StatusOr<Measurements> ReadAny(std::string_view text, const std::string& name,
                                     const MeasurementContext& context) {
  for (Lines lines(text); lines.Next();) {
    if (IsLogHeader(lines.text())) return ReadLog(text, name, context);
  }
  if (JsonLines lines(text); lines.Next() && lines.text().find_first_of("[{") == 0) {
    return ReadProfileJson(text, name, context);
  }
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<CsvRow> rows,
                           At("this is no hccl_test log or profile, and as a measurement CSV",
                              ReadCsvColumns(text, kColumns)));
  Measurements read;
  for (const CsvRow& row : rows) Keep(ReadCsvRow(row), row.line, read);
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

}  // namespace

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
  if (IsDatabase(path)) return At(path, NotEmpty(ReadProfileDatabase(path, context)));
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  return At(path, ReadMeasurements(text, path, context));
}

}  // namespace hcclsim
