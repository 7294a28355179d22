// A report as data. It goes into the page as JSON, and the page's script sets it only as text, so
// no name from a user ever becomes markup.
#pragma once

#include <string>
#include <vector>

#include "hccl/text/file.h"

namespace hcclsim::report {

struct Sample {
  uint64_t bytes = 0;
  double value = 0;  // GB/s, or a ratio
  std::string note;  // shown on hover
};

struct Series {
  enum class Style : uint8_t { kLine, kPoints, kBound };

  std::string name;
  Style style = Style::kLine;
  std::vector<Sample> samples;
  bool muted = false;  // drawn faintly until the reader picks it
};

// Bandwidth against size, or a ratio on a logarithmic scale.
struct Chart {
  std::string title;
  std::vector<Series> series;
  bool is_ratio = false;

  // Adds to the series of that name, which is made on first use. Nothing is added for no time or
  // size.
  void Add(const std::string& name, Series::Style style, uint64_t bytes, double moved_bytes,
           double time_us, const std::string& note = "");
};

struct Table {
  std::string title;
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
};

struct Page {
  std::string title;
  std::vector<std::string> answer;  // lines that the page starts with
  std::string command;              // that makes it again
  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<std::string> notes;
  std::vector<Chart> charts;
  std::vector<Table> tables;
  std::vector<std::pair<std::string, double>> expenses_us;  // of the critical path
  // These three are JSON, and only a run has them.
  std::string timeline = "null";
  std::string heat_map = "null";
  std::string findings = "[]";
};

// One file that needs no network.
void PrintPage(const Page& page, Output& out);
absl::Status WritePage(const Page& page, const std::string& path);

// "[a,b]" of what `json_of` makes of each item.
template <typename Items, typename JsonOf>
std::string JsonList(const Items& items, JsonOf json_of) {
  std::string list = "[";
  for (const auto& item : items) list.append(list.size() > 1 ? "," : "").append(json_of(item));
  return list + "]";
}

}  // namespace hcclsim::report
