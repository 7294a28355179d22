// The tables in an hccl_test log.
#include <algorithm>
#include <utility>

#include "hccl/text/file.h"
#include "hccl/text/numbers.h"
#include "simulator/analysis/measurements.h"

namespace hcclsim {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kNowhere = std::string_view::npos;

// A terminal's colours, such as ESC[0m, are no part of the text.
std::string WithoutColours(std::string_view line) {
  std::string plain;
  for (size_t at = 0; (at = line.find("\x1b[")) != kNowhere;) {
    plain += line.substr(0, at);
    line.remove_prefix(std::min(line.find_first_not_of("0123456789;", at + 2), line.size() - 1) +
                       1);
  }
  return plain.append(line);
}

// What a launcher or logger has put before a table's header; nothing if the line is no header.
std::optional<std::string> HeaderPrefix(std::string_view line) {
  if (line.find('|') == kNowhere) return std::nullopt;
  const std::string lowered = Lowered(line);
  const size_t start = lowered.find("data_size");
  if (start == kNowhere) return std::nullopt;
  const std::vector<std::string_view> cells = Split(std::string_view(lowered).substr(start), "|");
  if (cells.size() < 2 || (start > 0 && lowered.find("time", start) == kNowhere))
    return std::nullopt;
  return lowered.substr(0, start);
}

// What the line above a table says was run.
struct Launch {
  OpType op;
  uint64_t ranks = 0;  // 0: not stated
  std::optional<DataType> dtype;
};

std::optional<DataType> TypeNamed(std::string_view name) {
  const absl::StatusOr<DataType> type = ParseEnum<DataType>(name);
  return type.ok() ? std::optional(*type) : std::nullopt;
}

// hccl_test's "-d fp16", "--datatype fp16" or "--datatype=fp16".
std::optional<DataType> TypeIn(std::span<const std::string_view> words) {
  for (size_t index = 0; index + 1 < words.size(); ++index) {
    if (words[index] == "-d" || words[index] == "--datatype") return TypeNamed(words[index + 1]);
  }
  return std::nullopt;
}

// Reads "mpirun -n 8 ./bin/all_reduce_test", and the title that `sweep` prints.
std::optional<Launch> LaunchIn(std::string_view line) {
  std::vector<std::string_view> words = Split(line, " \t/=");
  std::erase(words, "");
  if (words.size() > 6 && words[0] == "simulated" && words[6] == "ranks") {
    const absl::StatusOr<OpType> op = ParseOperator(words[1]);
    if (op.ok()) return Launch{*op, ParseUnsigned(words[5]).value_or(0), TypeNamed(words[3])};
  }
  bool launched = false;
  uint64_t ranks = 0;
  std::string_view previous;
  for (const std::string_view& word : words) {
    if (launched && (previous == "-n" || previous == "-np")) {
      ranks = ParseUnsigned(word).value_or(0);
    }
    if (launched && word.ends_with("_test")) {
      const absl::StatusOr<OpType> op = ParseOperator(word.substr(0, word.rfind('_')));
      if (op.ok())
        return Launch{*op, ranks,
                      TypeIn(std::span(words).subspan(static_cast<size_t>(&word - words.data())))};
    }
    launched = launched || word == "mpirun" || word == "mpiexec" || word == "srun";
    previous = word;
  }
  return std::nullopt;
}

// The size ends its cell, which may start with a time stamp or a rank's tag.
absl::StatusOr<uint64_t> ParseSizeCell(std::string_view cell) {
  absl::StatusOr<uint64_t> bytes = ParseBytes(cell);
  // "1 024" has no prefix.
  if (!bytes.ok() && cell.find_first_not_of("0123456789 ") != kNowhere) {
    bytes = ParseBytes(Split(cell, " \t:]>").back());
  }
  if (bytes.ok() && *bytes > kMaxBufferBytes) {
    return Invalid("the size is {}; the most is 2 TiB", Quoted(cell));
  }
  return bytes;
}

// The places of a table's columns, counted from data_size.
struct Columns {
  size_t count = 0;
  size_t time = 1;
  std::optional<size_t> verdict;
  std::optional<size_t> dtype;
};

Columns ColumnsOf(std::string_view header) {
  const std::string lowered = Lowered(header);
  std::vector<std::string_view> cells = Split(lowered, "|");
  if (cells.back().empty()) cells.pop_back();
  const auto find = [&](std::initializer_list<std::string_view> words) -> std::optional<size_t> {
    for (const std::string_view word : words) {
      for (size_t index = 1; index < cells.size(); ++index) {
        if (cells[index].find(word) != kNowhere) return index;
      }
    }
    return std::nullopt;
  };
  return {cells.size(), find({"aveg_time", "avg_time", "time"}).value_or(1), find({"check"}),
          find({"type"})};
}

struct Table {
  std::string prefix;
  Columns columns;
  std::optional<Launch> launch;

  // The cells of a line that is a row, sound or not; none for any other output.
  std::vector<std::string_view> CellsOf(std::string_view text) const {
    std::vector<std::string_view> cells = Split(text, "|");
    const std::string_view rest = Trimmed(text.substr(std::min(prefix.size(), text.size())));
    if (!rest.empty() && rest.find_first_not_of(kDigits) == kNowhere) return {rest};
    const auto in_prefix = std::ranges::count(prefix, '|');
    if (std::ssize(cells) < in_prefix + 2) return {};
    cells.erase(cells.begin(), cells.begin() + in_prefix);
    const bool is_row = ParseSizeCell(cells[0]).ok() || cells[1].find_first_of(kDigits) == 0 ||
                        (cells.size() > 3 && rest.find_first_of(kDigits) != kNowhere);
    return is_row ? cells : std::vector<std::string_view>();
  }

  absl::StatusOr<Measurement> ReadRow(Measurement row,
                                      const std::vector<std::string_view>& cells) const {
    static constexpr auto kVerdicts =
        std::to_array<std::string_view>({"success", "NULL", "failed"});
    if (launch && launch->op != row.op) {
      return Invalid("its table is of {}, and --op is {}", LowerNameOf(launch->op),
                     LowerNameOf(row.op));
    }
    if (launch && launch->ranks != 0 && launch->ranks != row.ranks) {
      return Invalid("its table is of {} ranks, and --cluster has {}", launch->ranks, row.ranks);
    }
    if (cells.size() < std::max(columns.count, columns.time + 1))
      return Invalid("the row is cut off, or has no check_result");
    const absl::StatusOr<size_t> verdict =
        ParseChoice(columns.verdict ? cells[*columns.verdict] : "NULL", kVerdicts);
    if (!verdict.ok()) return Invalid("the row is cut off, or has no check_result");
    if (launch) row.dtype = launch->dtype.value_or(row.dtype);
    if (columns.dtype) {
      HCCLSIM_ASSIGN_OR_RETURN(row.dtype, ParseEnum<DataType>(cells[*columns.dtype]));
    }
    if (*verdict == 2) return Invalid("its check failed");
    HCCLSIM_ASSIGN_OR_RETURN(row.data_size, ParseSizeCell(cells[0]));
    row.listed_bytes = row.data_size;
    HCCLSIM_ASSIGN_OR_RETURN(row.time_us, ParseMeasuredTime(cells[columns.time]));
    return row;
  }
};

}  // namespace

size_t CountLogTables(std::string_view text) {
  size_t tables = 0;
  for (Lines lines(text); lines.Next();) tables += HeaderPrefix(lines.text()) ? 1 : 0;
  return tables;
}

absl::StatusOr<Measurements> ReadLog(std::string_view text, const std::string& name,
                                     const MeasurementContext& context) {
  if (!context.op) {
    return Invalid("an hccl_test log does not name its operator; give --op and --cluster");
  }
  HCCLSIM_ASSIGN_OR_RETURN(Measurement base, RowOf(context, name));
  base.op = *context.op;
  base.timing = context.timing.value_or(TimingMode::kHostLoop);
  const bool several = CountLogTables(text) > 1;
  Measurements read;
  std::optional<Table> table;
  std::optional<Launch> launch;
  for (Lines lines(text); lines.Next();) {
    const std::string line = WithoutColours(lines.text());
    if (std::optional<std::string> prefix = HeaderPrefix(line)) {
      table = {*prefix, ColumnsOf(std::string_view(line).substr(prefix->size())),
               std::exchange(launch, std::nullopt)};
      if (several) base.series = fmt::format("{}:{}", name, lines.number());
    } else if (const std::optional<Launch> next = LaunchIn(line)) {
      launch = next;
    } else if (table) {
      const std::vector<std::string_view> cells = table->CellsOf(line);
      if (!cells.empty()) read.Add(table->ReadRow(base, cells), lines.number());
    }
  }
  return read;
}

}  // namespace hcclsim
