// The program's commands. main.cc lists them in the order of its help.
#pragma once

#include "simulator/cli/command.h"

namespace hcclsim::cli {

Command RunCommand();
Command CheckCommand();
Command ExecCommand();
Command FlagsCommand();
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
