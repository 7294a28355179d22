// A command as data: its flags drive parsing and help, and one function runs it. That function
// reads a request with simulator/options, calls simulator/job, and prints with simulator/output.
#pragma once

#include <string>
#include <vector>

#include "hccl/text/file.h"
#include "simulator/options/arguments.h"

namespace hcclsim::cli {

using options::Arguments;
using options::Flag;
using options::Joined;

class Console;

// An error status ends the program with kBadInput and its message on standard error.
enum class Exit : uint8_t { kDone = 0, kWrong = 1, kBadInput = 2 };

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Flag> flags;
  absl::StatusOr<Exit> (*run)(const Arguments& arguments, Console& console) = nullptr;
};

// Progress has left the terminal when this returns.
absl::StatusOr<Exit> RunOnConsole(const Command& command, const Arguments& arguments, Output& out);

Flag JsonFlag();
Flag ReportFlag();

// Writes the file that `flag` names, if it was given.
absl::Status WriteIfAsked(const Arguments& arguments, const std::string& flag,
                          std::string_view text);

}  // namespace hcclsim::cli
