// The commands as the Python module asks them. Nothing here touches Python, so it runs without the
// GIL.
#pragma once

#include <map>

#include "hccl/text/file.h"
#include "simulator/job/run.h"
#include "simulator/options/arguments.h"

namespace hcclsim::python {

using RankBytes = std::vector<std::vector<std::byte>>;

struct Question {
  options::Arguments arguments;
  std::map<std::string, std::string> texts;  // of the files that exist only in memory, by name
  std::optional<std::vector<std::vector<uint64_t>>> counts;
  std::optional<RankBytes> inputs;
};

// One form of a result, made when it is wanted.
using View = std::function<absl::Status(Output&, const job::Context&)>;

struct Answer {
  std::map<std::string, View> views;  // "json", "text", "html", ...
  RankBytes outputs;                  // for the question's inputs
  // Of a run, as in its JSON. A loop over small jobs reads only these, and the JSON would add a
  // tenth to its cost.
  std::optional<double> time_us;
  std::optional<bool> valid;
};

absl::StatusOr<Answer> Ask(const std::string& command, Question question,
                           const job::Context& context);

}  // namespace hcclsim::python
