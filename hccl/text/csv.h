// Tables as spreadsheets save them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/status.h"

namespace hcclsim {

struct CsvRow {
  uint32_t line = 0;
  std::vector<std::string> cells;  // trimmed and unquoted
  bool ends_text = false;          // no line break follows, so it may be cut off
};

// The commonest of tab, ';', ',' and a Markdown table's '|' outside quotes, or else a blank.
char CsvSeparatorOf(std::string_view text);

// The rows that hold anything. Comments after '#', and Excel's "sep=" line, are left out.
absl::StatusOr<std::vector<CsvRow>> ReadCsv(std::string_view text);

// The rows under the first row that names all of `columns`, with their cells in that order. A cell
// that a row lacks is empty. A row that a comma in a number may have lengthened is an error.
absl::StatusOr<std::vector<CsvRow>> ReadCsvColumns(std::string_view text,
                                                   std::span<const std::string_view> columns);

// `text` as a cell: quoted where it must be, and with an apostrophe before what would be a formula.
std::string CsvCell(std::string_view text);

// One count for each rank, or a square matrix with row = sender, in the order of ranks and without
// titles, labels or totals. `rows` is 1 or `columns`.
absl::StatusOr<std::vector<uint64_t>> ReadCounts(std::string_view text, size_t rows,
                                                 size_t columns);

}  // namespace hcclsim
