#include "simulator/cli/commands.h"

namespace hcclsim::cli {

std::vector<Command> AllCommands() {
  std::vector<Command> commands;
  for (const auto make :
       {RunCommand, CheckCommand, SweepCommand, TuneCommand, CompareCommand, CalibrateCommand,
        ExportCommand, ExecCommand, FlagsCommand, ClusterCommand, AlgorithmsCommand,
        DescribeCommand, EncodeCommand, DecodeCommand}) {
    commands.push_back(make());
  }
  return commands;
}

void Warn(std::string_view message) {
  std::fputs(fmt::format("hcclsim: warning: {}\n", message).c_str(), stderr);
}

}  // namespace hcclsim::cli
