// Says again what a user asked for, so that a report can show how it was made.
#pragma once

#include "simulator/options/arguments.h"

namespace hcclsim::options {

// A shell command that gives the same result. It leaves out the flags that only say what to write.
std::string CommandLine(std::string_view command, const Arguments& arguments);

// The conditions that change times, by name, with their defaults where no flag gives them.
std::vector<std::pair<std::string, std::string>> Conditions(const Arguments& arguments);

}  // namespace hcclsim::options
