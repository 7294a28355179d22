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

// The rows that hold anything. The separator is the commonest of tab, ';' and ',' outside quotes,
// or else blanks. Rows that start with '#', and Excel's "sep=" line, are left out.
absl::StatusOr<std::vector<CsvRow>> ReadCsv(std::string_view text);

// The rows under the first row that names all of `columns`, with their cells in that order. A cell
// that a row lacks is empty.
absl::StatusOr<std::vector<CsvRow>> ReadCsvColumns(std::string_view text,
                                                   std::span<const std::string_view> columns);

// `text` as a cell: quoted where it must be, and with an apostrophe before what would be a formula.
std::string CsvCell(std::string_view text);

// A row of counts, or a square matrix, without any title, header row or header column.
absl::StatusOr<std::vector<uint64_t>> ReadCounts(std::string_view text, size_t rows,
                                                 size_t columns);

}  // namespace hcclsim
