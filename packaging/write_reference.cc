// Prints the program's table of commands as a man page, or as completion for bash or zsh.
#include <absl/strings/str_replace.h>

#include "simulator/cli/commands.h"

namespace hcclsim::cli {
namespace {

// With --help, which the parser adds to every command.
std::vector<Flag> OptionsOf(const Command& command) {
  std::vector<Flag> options = command.flags;
  std::erase_if(options, [](const Flag& flag) { return !flag.name.starts_with('-'); });
  options.push_back({"--help", "", "Print the flags and an example"});
  return options;
}

std::string Roff(const std::string& text) {
  return "\\&" +
         absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}});
}

void WriteManPage(Output& out) {
  out.Print(R"(.TH HCCLSIM 1 "" "hcclsim {}"
.nh
.ad l
.SH NAME
hcclsim \- {}
.SH SYNOPSIS
.B hcclsim
.I COMMAND
.RI [ FLAG ...]
.br
.B hcclsim
.RI [ COMMAND ]
.B \-\-help
.br
.B hcclsim \-\-version
.SH DESCRIPTION
A job is a file, or an operator given by \fB\-\-op\fR and its size.
.SH COMMANDS
)",
            kVersion, kSummary);
  for (const Command& command : AllCommands()) {
    out.Print(".SS hcclsim {}\n{}.\n.PP\n.RS\n.EX\n{}\n.EE\n.RE\n", command.name,
              Roff(command.summary), Roff(command.example));
    for (const Flag& flag : command.flags) {
      const std::string name = flag.name.starts_with('-') ? flag.name + " " : "";
      out.Print(".TP\n\\fB{}\\fI{}\\fR\n{}\n", Roff(absl::StrReplaceAll(name, {{",", ", "}})),
                Roff(flag.value), Roff(flag.help));
    }
  }
  out.Write(R"(.SH EXIT STATUS
0 when all is well, 1 when the schedule is wrong, and 2 when the input or the usage is.
.SH SEE ALSO
The manual starts at \fIshare/doc/hcclsim/README.md\fR, under the same prefix as this page.
)");
}

void WriteBashCompletion(Output& out) {
  std::string names;
  out.Write(R"(_hcclsim() {
  local word=${COMP_WORDS[COMP_CWORD]} choices
  # What follows "--" belongs to another program.
  [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " != *" -- "* ]] || return 0
  ((COMP_CWORD == 1)) || [[ $word == -* ]] || return 0
  case ${COMP_WORDS[*]:1:COMP_CWORD>1} in
)");
  for (const Command& command : AllCommands()) {
    names += command.name + " ";
    out.Print("    {}) choices='", command.name);
    for (const Flag& flag : OptionsOf(command)) {
      out.Print(" {}", absl::StrReplaceAll(flag.name, {{",", " "}}));
    }
    out.Write("' ;;\n");
  }
  out.Print(R"(    '') choices='{}--help --version' ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}}
complete -o default -F _hcclsim hcclsim
)",
            names);
}

std::string ZshChoice(std::string_view name, const std::string& help) {
  return fmt::format("    '{}:{}'\n", name,
                     absl::StrReplaceAll(help, {{"'", "'\\''"}, {"\\", "\\\\"}}));
}

void WriteZshCompletion(Output& out) {
  std::string commands;
  out.Write(R"(#compdef hcclsim
local -a choices
# What follows "--" belongs to another program.
if (( ${words[(i)--]} < CURRENT )) || { (( CURRENT > 2 )) && [[ $PREFIX != -* ]] }; then
  _files
  return
fi
case ${words[2,CURRENT-1]} in
)");
  for (const Command& command : AllCommands()) {
    commands += ZshChoice(command.name, command.summary);
    out.Print("  {0}|{0}\\ *) choices=(\n", command.name);
    for (const Flag& flag : OptionsOf(command)) {
      for (const std::string_view name : Split(flag.name, ",")) {
        out.Write(ZshChoice(name, flag.help));
      }
    }
    out.Write("  ) ;;\n");
  }
  out.Print("  '') choices=(\n{}    --help --version\n  ) ;;\nesac\n_describe hcclsim choices\n",
            commands);
}

}  // namespace
}  // namespace hcclsim::cli

int main(int argc, char** argv) {
  using namespace hcclsim::cli;
  const std::map<std::string_view, void (*)(hcclsim::Output&)> writers = {
      {"man", WriteManPage}, {"bash", WriteBashCompletion}, {"zsh", WriteZshCompletion}};
  if (argc != 2 || !writers.contains(argv[1])) {
    std::fputs("usage: write_reference man|bash|zsh\n", stderr);
    return 2;
  }
  hcclsim::Output out(stdout, "standard output");
  writers.at(argv[1])(out);
  return out.Flush().ok() ? 0 : 2;
}
