#include "hccl/vectors/hex.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "hccl/text/file.h"

namespace hcclsim::vectors {
namespace {

using encoding::Bytes;

struct Groups {
  std::vector<std::string> digits;
  size_t widest = 0;
  bool prefixed = false;  // with "0x", as numbers are
};

absl::StatusOr<Groups> SplitGroups(const std::string& text) {
  Groups groups;
  for (const absl::string_view piece :
       absl::StrSplit(text, absl::ByAnyChar(" \t\r\n,;[]{}\"'"), absl::SkipEmpty())) {
    std::string digits(piece);
    if (digits.starts_with("0x") || digits.starts_with("0X")) {
      digits.erase(0, 2);
      groups.prefixed = true;
    }
    if (digits.empty() || digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) {
      return Invalid("{} is not hex; use the digits 0-9 and a-f", Quoted(std::string(piece)));
    }
    groups.widest = std::max(groups.widest, digits.size());
    groups.digits.push_back(std::move(digits));
  }
  return groups;
}

void AppendWord(std::string_view digits, size_t width, Bytes& bytes) {
  uint64_t word = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), word, 16);
  for (size_t byte = 0; byte < width; ++byte) {
    bytes.push_back(static_cast<uint8_t>(word >> 8 * byte));
  }
}

Bytes AsWords(const Groups& groups, size_t width) {
  Bytes bytes;
  for (const std::string& digits : groups.digits) AppendWord(digits, width, bytes);
  return bytes;
}

absl::StatusOr<Bytes> InMemoryOrder(const Groups& groups) {
  if (groups.widest <= 2) return AsWords(groups, 1);
  Bytes bytes;
  for (const std::string_view digits : groups.digits) {
    if (digits.size() % 2 != 0) {
      return Invalid("{} has {} digits; a byte has two", Quoted(digits), digits.size());
    }
    for (size_t at = 0; at < digits.size(); at += 2) AppendWord(digits.substr(at, 2), 1, bytes);
  }
  return bytes;
}

// A prefix ends at a line's last ':', '=' or ']' that has more than punctuation after it.
std::string WithoutPrefixes(std::string_view text) {
  std::string hex;
  for (Lines lines(text); lines.Next();) {
    const std::string_view line =
        lines.text().substr(0, lines.text().find_last_not_of("]. \t") + 1);
    hex.append(line.substr(line.find_last_of(":=]") + 1)).push_back(' ');
  }
  return hex;
}

}  // namespace

absl::StatusOr<Bytes> ParseHexBytes(std::string_view text) {
  HCCLSIM_ASSIGN_OR_RETURN(const Groups groups, SplitGroups(std::string(text)));
  return InMemoryOrder(groups);
}

absl::StatusOr<PastedEntries> DecodePasted(std::string_view chip, std::string_view format,
                                           std::string_view text) {
  std::vector<Dialect> dialects(1);
  HCCLSIM_ASSIGN_OR_RETURN(dialects[0], ParseDialect(chip, format));
  for (const std::string_view other : {"ub_wqe", "rdma_db_value", "rdma_db_address"}) {
    if (absl::StatusOr<Dialect> dialect = ParseDialect(chip, other);
        format.empty() && dialect.ok()) {
      dialects.push_back(*std::move(dialect));
    }
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Groups groups, SplitGroups(WithoutPrefixes(text)));
  if (groups.digits.empty()) {
    return Invalid("there are no hex digits; give the bytes or words of an entry");
  }

  std::vector<std::pair<std::string_view, Bytes>> readings;
  const absl::StatusOr<Bytes> in_order = InMemoryOrder(groups);
  if (in_order.ok()) readings.emplace_back("bytes", *in_order);
  const bool likely_numbers = groups.prefixed || groups.digits.size() > 1;
  for (const size_t width : {size_t{8}, size_t{4}}) {
    const bool fits =
        groups.widest <= 2 * width &&
        (groups.widest > width || groups.digits.size() == 1 || (width == 4 && groups.widest > 2));
    if (fits) {
      readings.emplace(likely_numbers ? readings.begin() : readings.end(),
                       width == 4 ? "32-bit words" : "64-bit words", AsWords(groups, width));
    }
  }
  if (readings.empty()) return in_order.status();

  std::optional<PastedEntries> best;
  bool best_has_type = false;
  for (const Dialect& dialect : dialects) {
    for (const auto& [reading, bytes] : readings) {
      PastedEntries entries = {dialect, bytes, reading, VectorsOf(dialect, bytes)};
      if (entries.vectors.ok()) return entries;
      const encoding::Layouts layouts = LayoutsOf(dialect);
      const bool has_type = layouts.size() > 1 && encoding::ClosestLayout(layouts, bytes).ok();
      if (best && (best_has_type || !has_type)) continue;
      best = std::move(entries);
      best_has_type = has_type;
    }
  }
  return *std::move(best);
}

}  // namespace hcclsim::vectors
