#include "simulator/cli/commands.h"

#include "simulator/cli/console.h"

namespace hcclsim::cli {

std::vector<Command> AllCommands() {
  std::vector<Command> commands;
  for (const auto make :
       {RunCommand, CheckCommand, SweepCommand, TuneCommand, CompareCommand, CalibrateCommand,
        ImportCommand, ExportCommand, CodegenCommand, ExecCommand, FlagsCommand, PrefixCommand,
        ClusterCommand, AlgorithmsCommand, DescribeCommand, EncodeCommand, DecodeCommand}) {
    commands.push_back(make());
  }
  return commands;
}

absl::StatusOr<Exit> RunOnConsole(const Command& command, const Arguments& arguments, Output& out) {
  Console console(out);
  return command.run(arguments, console);
}

Flag JsonFlag() { return {"--json", "", "Print one JSON value"}; }

Flag ReportFlag() {
  return {"--report", "FILE", "Draw the result in one HTML file that works offline"};
}

absl::Status WriteIfAsked(const Arguments& arguments, const std::string& flag,
                          std::string_view text) {
  if (!arguments.Has(flag)) return absl::OkStatus();
  return WriteFile(arguments.Text(flag), [&](Output& file) {
    file.Write(text);
    return absl::OkStatus();
  });
}

}  // namespace hcclsim::cli
