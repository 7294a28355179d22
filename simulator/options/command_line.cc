#include "simulator/options/command_line.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <set>

#include "simulator/options/requests.h"

namespace hcclsim::options {
namespace {

std::string ShellWord(const std::string& word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char letter) {
    return absl::ascii_isalnum(letter) ||
           std::string_view("_-+.,:/=").find(static_cast<char>(letter)) != std::string_view::npos;
  });
  return plain ? word : "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
}

}  // namespace

std::string CommandLine(std::string_view command, const Arguments& arguments) {
  const std::vector<Flag> others = {{"--merge"},         {"shards", "FILE"},    {"--with", "FILE"},
                                    {"--no-check"},      {"--entry", "SYMBOL"}, {"--no-data"},
                                    {"--launch", "TIME"}};
  std::string line = fmt::format("hcclsim {}", command);
  std::set<std::string> written;
  for (const Flag& flag :
       Joined({{{"files", "FILE"}}, JobFlags(), SweepFlags(/*is_search=*/false), others})) {
    const std::string name = flag.LastName();
    if (!arguments.Has(name) || !written.insert(name).second) continue;
    const std::string shown =
        name.starts_with('-') ? " " + flag.name.substr(0, flag.name.find(',')) : "";
    if (flag.value.empty()) {
      line += shown;
      continue;
    }
    for (const std::string& value : arguments.All(name)) line += shown + " " + ShellWord(value);
  }
  if (arguments.Has("command")) line += " --";
  for (const std::string& word : arguments.All("command")) line += " " + ShellWord(word);
  return line;
}

std::vector<std::pair<std::string, std::string>> Conditions(const Arguments& arguments) {
  if (arguments.Has("--merge")) return {{"Mode and links", "as when the shards ran"}};
  std::vector<std::string> faults = arguments.All("--slow-link");
  for (const std::string& link : arguments.All("--dead-link")) faults.push_back(link + " is dead");
  const std::string spec = arguments.Text("--cluster", ":");
  const bool from_file = spec.find_first_of("./") <= spec.find(':');
  std::vector<std::pair<std::string, std::string>> conditions = {
      {"Mode", arguments.Text("--expansion-mode", "as HCCL picks")},
      {"Slow links", !faults.empty() ? absl::StrJoin(faults, ", ")
                     : from_file     ? "as in the cluster's file"
                                     : "all run at full rate"}};
  for (const auto& [flag, name] :
       {std::pair("--late-rank", "Late ranks"), std::pair("--buffsize", "Buffer size"),
        std::pair("--timing", "Timing")}) {
    if (arguments.Has(flag))
      conditions.emplace_back(name, absl::StrJoin(arguments.All(flag), ", "));
  }
  return conditions;
}

}  // namespace hcclsim::options
