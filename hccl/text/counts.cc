// Tables of element counts: which cells are counts, and whose.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "hccl/text/csv.h"
#include "hccl/text/file.h"
#include "hccl/text/numbers.h"
#include "tasks/enums.h"

namespace hcclsim {
namespace {

using Cells = std::vector<std::string>;

bool IsNumber(const std::string& cell) {
  return cell.find_first_of("0123456789-+.") == 0 && cell.find(' ') == std::string::npos;
}

size_t NumberCells(const CsvRow& row) {
  return static_cast<size_t>(std::ranges::count_if(row.cells, IsNumber));
}

Cells FilledCells(Cells cells) {
  std::erase(cells, "");
  return cells;
}

std::string FirstCell(const CsvRow& row) {
  const auto cell = std::ranges::find_if_not(row.cells, &std::string::empty);
  return cell == row.cells.end() ? "" : *cell;
}

bool IsOneOf(std::string_view cell, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return SameName(cell, name); });
}

bool IsSummary(std::string_view label) {
  if (label.ends_with(':')) label.remove_suffix(1);
  return IsOneOf(label, {"total", "totals", "grand total", "sum", "all", "mean", "average", "avg",
                         "max", "min", "合计", "总计"});
}

// NumPy writes 1200 as 1.200000e+03. A spreadsheet's 1.23E+07 has lost digits, and is refused.
absl::StatusOr<uint64_t> ParseCount(const std::string& cell) {
  if (cell.empty()) return Invalid("the cell is empty; write 0 where nothing is sent");
  if (cell.find('e') == std::string::npos && cell.find('E') == std::string::npos) {
    return ParseUnsigned(cell);
  }
  const std::vector<std::string_view> parts = Split(cell, "eE");
  const double number = ParseReal(cell).value_or(-1);
  if (parts.size() != 2 || number < 0 || number >= 0x1p53 || number != std::floor(number)) {
    return ParseUnsigned(cell);
  }
  const auto count = static_cast<uint64_t>(number);
  const size_t digits = parts[0].size() - static_cast<size_t>(std::ranges::count(parts[0], '.'));
  if (digits < std::to_string(count).size()) {
    return Invalid("{} may be rounded; write all of its digits", Quoted(cell));
  }
  return count;
}

// A list as Python or NumPy prints it, where a bracket ends a row and a line break does not.
std::vector<CsvRow> RowsOfList(std::string_view text) {
  std::vector<CsvRow> rows;
  bool in_row = false;
  for (Lines lines(text); lines.Next();) {
    const std::vector<std::string_view> pieces = Split(lines.text(), "]");
    for (const std::string_view& piece : pieces) {
      for (const std::string_view cell : Split(piece, "[, \t")) {
        if (cell.empty()) continue;
        if (!std::exchange(in_row, true)) rows.push_back({lines.number()});
        rows.back().cells.emplace_back(cell);
      }
      in_row = in_row && &piece == &pieces.back();
    }
  }
  return rows;
}

// A spreadsheet saves its margins and spacer columns too.
void DropEmptyColumns(std::vector<CsvRow>& table) {
  std::vector<bool> used;
  for (const CsvRow& row : table) {
    used.resize(std::max(used.size(), row.cells.size()));
    for (size_t column = 0; column < row.cells.size(); ++column) {
      if (!row.cells[column].empty()) used[column] = true;
    }
  }
  for (CsvRow& row : table) {
    Cells kept;
    for (size_t column = 0; column < row.cells.size(); ++column) {
      if (used[column]) kept.push_back(std::move(row.cells[column]));
    }
    row.cells = std::move(kept);
  }
}

// The number in each of labels such as "2" or "rank2". Empty if they differ in anything else.
std::vector<uint64_t> NumbersIn(std::span<const std::string> labels) {
  constexpr std::string_view kDigits = "0123456789";
  std::vector<uint64_t> numbers;
  std::string stem;
  for (std::string label : labels) {
    std::erase(label, ' ');
    const size_t begin = std::min(label.find_first_of(kDigits), label.size());
    const size_t length = label.find_first_not_of(kDigits, begin) - begin;
    const absl::StatusOr<uint64_t> number = ParseUnsigned(label.substr(begin, length));
    label.erase(begin, length);
    if (numbers.empty()) stem = label;
    if (!number.ok() || !SameName(label, stem)) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

// Whether these are the numbers from 0 or from 1, each once.
bool AreRanks(std::vector<uint64_t> numbers) {
  std::ranges::sort(numbers);
  return !numbers.empty() && numbers[0] <= 1 && numbers.back() - numbers[0] == numbers.size() - 1 &&
         std::ranges::adjacent_find(numbers) == numbers.end();
}

bool AreBareRanks(std::span<const std::string> cells) {
  const auto whole = [](const std::string& cell) { return ParseUnsigned(cell).ok(); };
  return std::ranges::all_of(cells, whole) && AreRanks(NumbersIn(cells));
}

// The rank of each of `size` places. Labels that do not number the ranks leave them in order.
absl::StatusOr<std::vector<uint64_t>> RanksOf(const Cells& labels, size_t size) {
  std::vector<uint64_t> numbers = NumbersIn(labels);
  if (AreRanks(numbers)) {
    const uint64_t first = std::ranges::min(numbers);
    for (uint64_t& number : numbers) number -= first;
    return numbers;
  }
  for (size_t place = 1; place < numbers.size(); ++place) {
    // Device numbers start again in each server.
    const bool restarts = numbers[place] == numbers[0] && numbers[place - 1] == numbers.back();
    if (numbers[place] <= numbers[place - 1] && !restarts) {
      return Invalid("{} follows {}; number the ranks from 0 to {}, each once",
                     Quoted(labels[place]), Quoted(labels[place - 1]), size - 1);
    }
  }
  numbers.resize(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

class CountsReader {
 public:
  CountsReader(std::vector<CsvRow> table, size_t rows, size_t columns)
      : table_(std::move(table)), rows_(rows), columns_(columns) {}

  absl::StatusOr<std::vector<uint64_t>> Read() && {
    for (CsvRow& row : table_) {
      while (row.cells.back().empty()) row.cells.pop_back();
    }
    TakeTitles();
    DropTotals();
    if (rows_ == 1) TurnIfColumn();
    TakeHeaderOfNumbers();
    DropEmptyColumns(table_);
    if (table_.size() != rows_) {
      return Invalid("there are {} rows of counts{}; use {}, of {} counts each", table_.size(),
                     besides_, rows_, columns_);
    }
    FillEmptyDiagonal();
    FindLabels();
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<uint64_t> counts, ParseCells());
    return InRankOrder(counts);
  }

 private:
  // The last title with a cell for each column may be their header.
  void TakeTitles() {
    auto row = table_.begin();
    for (; row != table_.end(); ++row) {
      const size_t numbers = NumberCells(*row);
      const bool has_counts = row->cells.size() > 1 ? numbers > (IsNumber(row->cells[0]) ? 1 : 0)
                                                    : numbers == 1 && rows_ == 1;
      const bool numbered_title = static_cast<size_t>(table_.end() - row) > rows_ &&
                                  !IsNumber(FirstCell(*row)) && numbers < columns_ &&
                                  numbers < NumberCells(table_.back());
      if (has_counts && !numbered_title) break;
      Cells filled = FilledCells(row->cells);
      if (filled.size() >= columns_ || header_.cells.size() < columns_) {
        header_ = {row->line, std::move(filled)};
      }
    }
    table_.erase(table_.begin(), row);
  }

  void DropTotals() {
    // A single row of counts may itself be called "total", and so may the corner of a header.
    const auto is_total = [&](const CsvRow& row) {
      return IsSummary(FirstCell(row)) && (rows_ > 1 || NumberCells(row) < columns_) &&
             (&row != table_.data() || !IsHeaderOfNumbers(row));
    };
    bool dropped = std::erase_if(table_, is_total) > 0;
    if (table_.empty()) return;
    CsvRow& top = IsSummary(table_[0].cells.back()) ? table_[0] : header_;
    for (size_t width = FilledCells(top.cells).size(); width > 2 && IsSummary(top.cells.back());
         --width) {
      for (CsvRow& row : table_) {
        if (&row != &top && row.cells.size() >= width) row.cells.pop_back();
      }
      top.cells.pop_back();
      dropped = true;
    }
    if (dropped) besides_ = " besides the totals";
  }

  // One count for each rank may also stand in a column, alone or beside its rank.
  void TurnIfColumn() {
    if (table_.size() != columns_) return;
    const auto names_ranks = [&](size_t column) {
      return header_.cells.size() == 2 && IsOneOf(header_.cells[column], {"rank", "rank_id"});
    };
    // Without these signs, "1,200" may be one number, and two rows a header and its counts.
    const bool has_ranks =
        names_ranks(0) || names_ranks(1) || (columns_ > 2 && FirstCell(table_[0]) == "0");
    const auto fits = [&](const CsvRow& row) {
      const Cells cells = FilledCells(row.cells);
      return cells.size() == 1 || (cells.size() == 2 && (has_ranks || !IsNumber(cells[0])));
    };
    if (!std::ranges::all_of(table_, fits)) return;
    if (names_ranks(1)) {
      for (CsvRow& row : table_) std::ranges::reverse(row.cells = FilledCells(row.cells));
    }
    std::swap(rows_, columns_);
    header_ = {};
  }

  bool IsHeaderOfNumbers(const CsvRow& row) const {
    const Cells cells = FilledCells(row.cells);
    return cells.size() >= columns_ && AreBareRanks(std::span(cells).last(columns_));
  }

  void TakeHeaderOfNumbers() {
    if (table_.size() != rows_ + 1 || !IsHeaderOfNumbers(table_[0])) return;
    header_ = {table_[0].line, FilledCells(table_[0].cells)};
    table_.erase(table_.begin());
  }

  // One empty cell may be a slip, but a whole diagonal says that no rank sends to itself.
  void FillEmptyDiagonal() {
    const size_t width = table_[0].cells.size();
    if (rows_ != columns_ || rows_ == 1 || width < columns_) return;
    const size_t first = width - columns_;
    for (size_t row = 0; row < rows_; ++row) {
      const Cells& cells = table_[row].cells;
      const bool ends_before = row + 1 == rows_ && cells.size() + 1 == width;
      if (!ends_before && (cells.size() != width || !IsOneOf(cells[first + row], {"", "-"}))) {
        return;
      }
    }
    for (size_t row = 0; row < rows_; ++row) {
      table_[row].cells.resize(width);
      table_[row].cells[first + row] = "0";
    }
  }

  // A further leading cell on every row is a label if it is text, or numbers the ranks.
  void FindLabels() {
    for (const CsvRow& row : table_) {
      if (row.cells.size() == columns_ + 1) row_labels_.push_back(row.cells[0]);
    }
    const bool labelled =
        row_labels_.size() == rows_ &&
        (std::ranges::none_of(row_labels_, IsNumber) || (rows_ > 1 && AreBareRanks(row_labels_)));
    if (!labelled) row_labels_.clear();
    const std::span<const std::string> cells = header_.cells;
    if (cells.size() < columns_) return;
    const bool has_corner =
        cells.size() > columns_ && (labelled || !NumbersIn(cells.subspan(1, columns_)).empty());
    if (has_corner) corner_ = cells[0];
    const std::span<const std::string> labels = cells.subspan(has_corner ? 1 : 0, columns_);
    column_labels_.assign(labels.begin(), labels.end());
  }

  absl::StatusOr<std::vector<uint64_t>> ParseCells() const {
    const size_t first = row_labels_.empty() ? 0 : 1;
    std::vector<uint64_t> counts;
    for (const CsvRow& row : table_) {
      if (row.cells.size() != first + columns_) {
        return Invalid("line {} has {} cells{}; use {} counts", row.line, row.cells.size(),
                       besides_, columns_);
      }
      for (size_t column = first; column < row.cells.size(); ++column) {
        const absl::StatusOr<uint64_t> count = ParseCount(row.cells[column]);
        if (!count.ok()) {
          return At(fmt::format("line {}, column {}", row.line, column + 1), count.status());
        }
        counts.push_back(*count);
      }
    }
    return counts;
  }

  // The corner names the rows and then the columns, as in "dst\src".
  absl::StatusOr<bool> RowsAreReceivers() const {
    const std::string corner = Lowered(corner_);
    const std::string word =
        corner.substr(0, corner.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    if (rows_ == 1 || !IsOneOf(word, {"to", "dst", "dest", "destination", "recv", "receiver"})) {
      return false;
    }
    if (corner.find('\\') != std::string::npos) return true;
    return Invalid(
        R"(line {}: {} may name the rows or the columns; write src\dst if a row is a sender, )"
        R"(or else dst\src)",
        header_.line, Quoted(corner_));
  }

  absl::StatusOr<std::vector<uint64_t>> InRankOrder(const std::vector<uint64_t>& counts) const {
    const std::string first_line = fmt::format("the rows from line {}", table_[0].line);
    const std::string header_line = fmt::format("line {}", header_.line);
    HCCLSIM_ASSIGN_OR_RETURN(const auto row_ranks, At(first_line, RanksOf(row_labels_, rows_)));
    HCCLSIM_ASSIGN_OR_RETURN(const auto column_ranks,
                             At(header_line, RanksOf(column_labels_, columns_)));
    const bool in_order = std::ranges::is_sorted(row_ranks) && std::ranges::is_sorted(column_ranks);
    if (rows_ == columns_ &&
        (NumbersIn(row_labels_).empty() || NumbersIn(column_labels_).empty())) {
      if (!in_order) {
        return Invalid(
            "{}: the ranks are out of order, and only the rows or the columns are numbered; number "
            "both, or put them in order",
            std::ranges::is_sorted(row_ranks) ? header_line : first_line);
      }
      if (row_labels_ != column_labels_ &&
          std::ranges::is_permutation(row_labels_, column_labels_)) {
        const auto [row, column] = std::ranges::mismatch(row_labels_, column_labels_);
        return Invalid("line {}: this row is {} and its column {}; put both in the order of ranks",
                       table_[static_cast<size_t>(row - row_labels_.begin())].line, Quoted(*row),
                       Quoted(*column));
      }
    }
    HCCLSIM_ASSIGN_OR_RETURN(const bool transposed, RowsAreReceivers());
    std::vector<uint64_t> ordered(counts.size());
    auto count = counts.begin();
    for (const uint64_t row : row_ranks) {
      for (const uint64_t column : column_ranks) {
        ordered[transposed ? column * rows_ + row : row * columns_ + column] = *count++;
      }
    }
    return ordered;
  }

  std::vector<CsvRow> table_;
  size_t rows_;
  size_t columns_;
  CsvRow header_;  // without its empty cells
  std::string corner_;
  Cells row_labels_;  // both are empty where the file has none
  Cells column_labels_;
  std::string_view besides_;  // for messages
};

}  // namespace

absl::StatusOr<std::vector<uint64_t>> ReadCounts(std::string_view text, size_t rows,
                                                 size_t columns) {
  const bool is_list = Trimmed(text).starts_with('[') && Trimmed(text).ends_with(']');
  HCCLSIM_ASSIGN_OR_RETURN(std::vector<CsvRow> table, is_list ? RowsOfList(text) : ReadCsv(text));
  return CountsReader(std::move(table), rows, columns).Read();
}

}  // namespace hcclsim
