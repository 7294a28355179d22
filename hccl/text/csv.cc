#include "hccl/text/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "hccl/text/file.h"
#include "tasks/enums.h"

namespace hcclsim {
namespace {

// A spreadsheet's error values start with '#' too.
bool IsComment(std::string_view line) {
  constexpr std::array kErrorValues = {"#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
                                       "#NUM!",   "#REF!", "#VALUE!"};
  return line.starts_with('#') && std::ranges::none_of(kErrorValues, [&](const char* value) {
           return line.starts_with(value);
         });
}

size_t FilledWidth(const CsvRow& row) {
  size_t width = row.cells.size();
  while (row.cells[width - 1].empty()) --width;
  return width;
}

// A comma in a number makes two cells of it. Before the last column that is read, at `last`, that
// shifts text into the place of a number or a name, which their readers refuse.
absl::Status RefuseSplitNumber(const CsvRow& row, const CsvRow& header, size_t last) {
  constexpr std::string_view kDigits = "0123456789";
  const size_t width = FilledWidth(row);
  if (width <= FilledWidth(header)) return absl::OkStatus();
  for (const size_t place : {last, std::max<size_t>(last, 1) - 1}) {
    const std::string& whole = row.cells[place];
    const std::string& rest = row.cells[place + 1];
    if (!whole.empty() && whole.find_first_not_of(kDigits) == std::string::npos &&
        rest.find_first_of(kDigits) == 0) {
      return Invalid(
          "line {} has {} cells and its header {}; if {} is one number, write it without a comma, "
          "or else name every column",
          row.line, width, FilledWidth(header), Quoted(fmt::format("{},{}", whole, rest)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

char CsvSeparatorOf(std::string_view text) {
  constexpr std::string_view kSeparators = "\t;,|";
  std::array<size_t, kSeparators.size()> counts = {};
  // A title or a comment is prose, so the first line counts only if it is the only one.
  size_t rows = 0;
  for (Lines lines(text); lines.Next();) {
    if (IsComment(lines.text())) continue;
    if (++rows == 2) counts = {};
    bool quoted = false;
    for (const char letter : lines.text()) {
      if (letter >= '0' && letter <= '9') continue;
      quoted = quoted != (letter == '"');
      const size_t index = kSeparators.find(letter);
      const bool separates = letter != '|' || lines.text().starts_with('|');
      if (!quoted && separates && index < counts.size()) ++counts[index];
    }
  }
  // Decimal commas make commas as common as the semicolons between them, so those count double.
  counts[0] *= 2;
  counts[1] *= 2;
  const auto* const most = std::ranges::max_element(counts);
  return *most == 0 ? ' ' : kSeparators[static_cast<size_t>(most - counts.begin())];
}

std::string CsvCell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

absl::StatusOr<std::vector<CsvRow>> ReadCsv(std::string_view text) {
  const char separator = CsvSeparatorOf(text);
  std::vector<CsvRow> rows;
  for (Lines lines(text); lines.Next();) {
    const bool is_rule =
        separator == '|' && lines.text().find_first_not_of("|-: ") == std::string_view::npos;
    if (IsComment(lines.text()) || lines.text().starts_with("sep=") || is_rule) continue;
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
  std::vector<std::string_view> fewest_missing(columns.begin(), columns.end());
  for (auto header = rows.begin(); header != rows.end(); ++header) {
    std::vector<size_t> places;
    std::vector<std::string_view> missing;
    for (const std::string_view column : columns) {
      const auto named = [&](std::string cell) {
        std::erase(cell, ' ');
        return SameName(cell, column);
      };
      const auto cell = std::ranges::find_if(header->cells, named);
      if (cell == header->cells.end()) missing.push_back(column);
      if (missing.empty() && std::ranges::count_if(header->cells, named) > 1) {
        return Invalid("line {}: two columns are named {}; keep one", header->line, column);
      }
      places.push_back(static_cast<size_t>(cell - header->cells.begin()));
    }
    if (missing.size() < fewest_missing.size()) fewest_missing = missing;
    if (!missing.empty()) continue;
    std::vector<CsvRow> body;
    for (const CsvRow& row : std::span(header + 1, rows.end())) {
      if (row.cells == header->cells) continue;
      HCCLSIM_RETURN_IF_ERROR(RefuseSplitNumber(row, *header, std::ranges::max(places)));
      CsvRow& picked = body.emplace_back(
          CsvRow{row.line, {}, row.ends_text && row.cells.size() < header->cells.size()});
      for (const size_t place : places) {
        picked.cells.push_back(place < row.cells.size() ? row.cells[place] : "");
      }
    }
    return body;
  }
  return Invalid("no header row has the column{} {}", fewest_missing.size() > 1 ? "s" : "",
                 fmt::join(fewest_missing, ", "));
}

}  // namespace hcclsim
