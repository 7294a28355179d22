// Parses the command line and turns errors into exit codes. Only this file knows CLI11.
#include <CLI/CLI.hpp>
#include <csignal>
#include <new>

#include "simulator/cli/commands.h"
#include "simulator/cli/heap.h"

namespace hcclsim::cli {
namespace {

void Declare(const Command& command, CLI::App& app) {
  CLI::App& parser = *app.add_subcommand(command.name, command.summary);
  parser.footer("Example:\n  " + command.example);
  for (const Flag& flag : command.flags) {
    if (flag.value.empty()) {
      parser.add_flag(flag.name)->description(flag.help)->disable_flag_override();
      continue;
    }
    CLI::Option& option =
        *parser.add_option(flag.name)->description(flag.help)->type_name(flag.value);
    if (flag.many) option.take_all();
    if (flag.many && !flag.name.starts_with('-')) option.expected(0, -1)->allow_extra_args();
  }
}

absl::StatusOr<Exit> Dispatch(int argc, char** argv, Output& out) {
  const std::vector<Command> commands = AllCommands();
  CLI::App app(std::string(kSummary), "hcclsim");
  app.set_version_flag("--version", fmt::format("hcclsim {}", kVersion));
  app.footer("`hcclsim COMMAND --help` gives a command's flags and an example.");
  app.require_subcommand(0, 1);
  const std::string_view word = argc > 1 ? argv[1] : "--help";
  const auto chosen = std::ranges::find(commands, word, &Command::name);
  std::string names;
  for (const Command& command : commands) {
    if (chosen == commands.end() || &command == &*chosen) Declare(command, app);
    names += (names.empty() ? "" : ", ") + command.name;
  }
  if (chosen == commands.end() && !word.starts_with('-')) {
    return Invalid("{} is not a command; use one of {}", Quoted(word), names);
  }
  // What follows "--" is another program's command line, which CLI11 must not interpret.
  const bool takes_command =
      chosen != commands.end() && std::ranges::count(chosen->flags, "command", &Flag::name) > 0;
  char** const dashes =
      takes_command ? std::find(argv, argv + argc, std::string_view("--")) : argv + argc;
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::CallForVersion& version) {
    out.Print("{}\n", version.what());
    return Exit::kDone;
  } catch (const CLI::CallForHelp&) {
    out.Write(app.help());
    return Exit::kDone;
  } catch (const CLI::ParseError& error) {
    return Invalid("{}; see hcclsim {}--help", error.what(),
                   chosen == commands.end() ? "" : chosen->name + " ");
  }
  if (chosen == commands.end()) return Invalid("give a command: one of {}", names);
  Arguments arguments;
  for (const Flag& flag : chosen->flags) {
    const CLI::Option& option = *app.get_subcommand(chosen->name)->get_option(flag.LastName());
    if (option.count() > 0) arguments.Set(flag.LastName(), option.results());
  }
  if (dashes + 1 < argv + argc) {
    if (arguments.Has("command")) {
      return Invalid("{} stands before --; only flags do", Quoted(arguments.Text("command")));
    }
    arguments.Set("command", {dashes + 1, argv + argc});
  }
  return RunOnConsole(*chosen, arguments, out);
}

int Main(int argc, char** argv) {
  PreferHugePagesForHeap();
  std::signal(SIGPIPE, SIG_IGN);  // A closed pipe is reported like any other failed write.
  Output out(stdout, "standard output");
  absl::StatusOr<Exit> exit;
  try {
    exit = Dispatch(argc, argv, out);
  } catch (const std::bad_alloc&) {
    exit = Invalid("out of memory; use fewer ranks or an algorithm with fewer tasks");
  }
  absl::Status status = exit.status();
  status.Update(out.Flush());
  if (status.ok()) return static_cast<int>(*exit);
  std::fputs(fmt::format("hcclsim: {}\n", MessageOf(status)).c_str(), stderr);
  return static_cast<int>(Exit::kBadInput);
}

}  // namespace

}  // namespace hcclsim::cli

int main(int argc, char** argv) { return hcclsim::cli::Main(argc, argv); }
