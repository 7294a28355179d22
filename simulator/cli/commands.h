// The program as data, for its parser, its help, its man page and its shell completion.
#pragma once

#include "simulator/cli/command.h"

namespace hcclsim::cli {

inline constexpr std::string_view kSummary =
    "Describes, checks and times Ascend HCCL collectives without an NPU";
extern const std::string_view kVersion;  // from tools/version.bzl

// In the order of the help.
std::vector<Command> AllCommands();

Command RunCommand();
Command CheckCommand();
Command ImportCommand();
Command CodegenCommand();
Command ExecCommand();
Command FlagsCommand();
Command PrefixCommand();
Command SweepCommand();
Command TuneCommand();
Command CompareCommand();
Command CalibrateCommand();
Command ExportCommand();
Command ClusterCommand();
Command AlgorithmsCommand();
Command DescribeCommand();
Command EncodeCommand();
Command DecodeCommand();

}  // namespace hcclsim::cli
