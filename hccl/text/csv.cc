#include "hccl/text/csv.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "hccl/text/file.h"
#include "hccl/text/numbers.h"
#include "tasks/enums.h"

namespace hcclsim {
namespace {

char SeparatorOf(std::string_view text) {
  constexpr std::string_view kSeparators = "\t;,";
  std::array<size_t, 3> counts = {};
  // A title or a comment is prose, so the first line counts only if it is the only one.
  size_t rows = 0;
  for (Lines lines(text); lines.Next();) {
    if (lines.text().starts_with('#')) continue;
    if (++rows == 2) counts = {};
    bool quoted = false;
    for (const char letter : lines.text()) {
      quoted = quoted != (letter == '"');
      const size_t index = kSeparators.find(letter);
      if (!quoted && index < counts.size()) ++counts[index];
    }
  }
  // Decimal commas make commas as common as the semicolons between them, so those count double.
  counts[0] *= 2;
  counts[1] *= 2;
  const auto* const most = std::ranges::max_element(counts);
  return *most == 0 ? ' ' : kSeparators[static_cast<size_t>(most - counts.begin())];
}

bool IsNumber(const std::string& cell) {
  return !cell.empty() && std::string_view("0123456789-+.").find(cell[0]) != std::string_view::npos;
}

// NumPy writes 1200 as 1.200000e+03. A spreadsheet's 1.23E+07 has lost digits, and is refused.
absl::StatusOr<uint64_t> ParseCount(const std::string& cell) {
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
    std::vector<std::string> kept;
    for (size_t column = 0; column < row.cells.size(); ++column) {
      if (used[column]) kept.push_back(std::move(row.cells[column]));
    }
    row.cells = std::move(kept);
  }
}

// Whether the cells count up by one from 0 or 1, as a header of ranks does.
bool CountsUp(std::span<const std::string> cells) {
  for (const size_t first : {size_t{0}, size_t{1}}) {
    size_t next = first;
    if (std::ranges::all_of(
            cells, [&](const std::string& cell) { return cell == std::to_string(next++); })) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string CsvCell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

absl::StatusOr<std::vector<CsvRow>> ReadCsv(std::string_view text) {
  const char separator = SeparatorOf(text);
  std::vector<CsvRow> rows;
  for (Lines lines(text); lines.Next();) {
    if (lines.text().starts_with('#') || lines.text().starts_with("sep=")) continue;
    CsvRow row{lines.number(), {""}};
    bool quoted = false;
    for (;;) {
      // Lines trims tabs, but a leading one is an empty cell.
      const char* begin = lines.text().data();
      while (separator == '\t' && begin > text.data() && (begin[-1] == '\t' || begin[-1] == ' ')) {
        --begin;
      }
      const std::string_view line(begin, lines.text().data() + lines.text().size());
      for (size_t at = 0; at < line.size(); ++at) {
        std::string& cell = row.cells.back();
        if (quoted && line.substr(at, 2) == "\"\"") {
          cell += line[at++];
        } else if (line[at] == '"' && (quoted || Trimmed(cell).empty())) {
          quoted = !quoted;
        } else if (quoted || line[at] != separator) {
          cell += line[at];
        } else if (separator != ' ' || !cell.empty()) {
          row.cells.emplace_back();
        }
      }
      row.ends_text = line.data() + line.size() == text.data() + text.size();
      if (!quoted) break;
      if (!lines.Next()) return Invalid("line {}: a quote is never closed", row.line);
      row.cells.back() += '\n';
    }
    for (std::string& cell : row.cells) cell = std::string(Trimmed(cell));
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
  }
  return rows;
}

absl::StatusOr<std::vector<CsvRow>> ReadCsvColumns(std::string_view text,
                                                   std::span<const std::string_view> columns) {
  HCCLSIM_ASSIGN_OR_RETURN(std::vector<CsvRow> rows, ReadCsv(text));
  size_t most_found = 0;
  for (auto header = rows.begin(); header != rows.end(); ++header) {
    std::vector<size_t> places;
    for (const std::string_view column : columns) {
      const auto named = [&](std::string cell) {
        std::erase(cell, ' ');
        return SameName(cell, column);
      };
      const auto cell = std::ranges::find_if(header->cells, named);
      if (cell == header->cells.end()) break;
      if (std::ranges::count_if(header->cells, named) > 1) {
        return Invalid("line {}: two columns are named {}; keep one", header->line, column);
      }
      places.push_back(static_cast<size_t>(cell - header->cells.begin()));
    }
    most_found = std::max(most_found, places.size());
    if (places.size() < columns.size()) continue;
    std::vector<CsvRow> body;
    for (const CsvRow& row : std::span(header + 1, rows.end())) {
      if (row.cells == header->cells) continue;
      CsvRow& picked = body.emplace_back(
          CsvRow{row.line, {}, row.ends_text && row.cells.size() < header->cells.size()});
      for (const size_t place : places) {
        picked.cells.push_back(place < row.cells.size() ? row.cells[place] : "");
      }
    }
    return body;
  }
  return Invalid("no header row has the column {}", columns[most_found]);
}

absl::StatusOr<std::vector<uint64_t>> ReadCounts(std::string_view text, size_t rows,
                                                 size_t columns) {
  HCCLSIM_ASSIGN_OR_RETURN(std::vector<CsvRow> table, ReadCsv(text));
  for (CsvRow& row : table) {
    while (row.cells.back().empty()) row.cells.pop_back();
  }
  // Titles and headers have no number after their first cell.
  const auto has_counts = [&](const CsvRow& row) {
    return std::any_of(row.cells.begin() + (row.cells.size() > 1 ? 1 : 0), row.cells.end(),
                       [](const std::string& cell) {
                         return IsNumber(cell) && cell.find(' ') == std::string::npos;
                       }) &&
           (row.cells.size() > 1 || columns == 1 || rows == 1);
  };
  table.erase(table.begin(), std::ranges::find_if(table, has_counts));
  DropEmptyColumns(table);
  if (rows == 1 && table.size() == columns &&
      std::ranges::all_of(table, [](const CsvRow& row) { return row.cells.size() == 1; })) {
    std::swap(rows, columns);
  }
  if (table.size() == rows + 1 && table[0].cells.size() >= columns &&
      CountsUp(std::span(table[0].cells).last(columns))) {
    table.erase(table.begin());
  }
  if (table.size() != rows) {
    return Invalid("there are {} rows of counts; use {}, of {} counts each", table.size(), rows,
                   columns);
  }

  // A further leading cell on every row is a header column if it is text, or counts the rows.
  std::vector<std::string> leading;
  for (CsvRow& row : table) {
    if (row.cells.size() == columns + 1) leading.push_back(row.cells[0]);
  }
  const bool labelled = leading.size() == rows && (std::ranges::none_of(leading, IsNumber) ||
                                                   (rows > 1 && CountsUp(leading)));
  std::vector<uint64_t> counts;
  for (const CsvRow& row : table) {
    if (row.cells.size() != columns + (labelled ? 1 : 0)) {
      return Invalid("line {} has {} cells; use {} counts", row.line, row.cells.size(), columns);
    }
    for (size_t column = labelled ? 1 : 0; column < row.cells.size(); ++column) {
      const absl::StatusOr<uint64_t> count = ParseCount(row.cells[column]);
      if (!count.ok()) {
        return At(fmt::format("line {}, column {}", row.line, column + 1), count.status());
      }
      counts.push_back(*count);
    }
  }
  return counts;
}

}  // namespace hcclsim
