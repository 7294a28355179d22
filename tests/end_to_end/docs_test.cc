// Every `hcclsim` line in an sh block of the manual runs, and every command has an example.
#include "hccl/text/file.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using testing::HasSubstr;

// A block that needs the reader's own files is marked `shell`, and is not run.
// A page's lines run in order in one new folder, which sees the checkout's sample files.
int RunCommandsOf(const std::string& page) {
  const std::string text = test::FileText(page);
  const std::string prelude = fmt::format(
      "root=$PWD; mkdir -p '{0}{1}.d' && cd '{0}{1}.d' && ln -sfn $root/examples $root/bench "
      "$root/tests . && PATH=$root:$PATH && ",
      testing::TempDir(), page);
  bool in_block = false;
  int commands = 0;
  for (Lines lines(text); lines.Next();) {
    std::string_view line = lines.text();
    if (line.starts_with("```")) in_block = line == "```sh";
    if (line.starts_with("tools/hcclsim ")) line.remove_prefix(6);
    if (!in_block || !line.starts_with("hcclsim ")) continue;
    const test::Outcome outcome = test::Shell(prelude + std::string(line));
    // A page may show a schedule that is wrong, but never a wrong use of the program.
    EXPECT_LE(outcome.status, 1) << page << ":" << lines.number() << ": " << line << "\n"
                                 << outcome.err;
    ++commands;
  }
  return commands;
}

TEST(Docs, TheirCommandsRun) {
  int commands = RunCommandsOf("README.md");
  const std::string pages = test::Shell("ls docs/*.md").out;
  for (Lines page(pages); page.Next();) commands += RunCommandsOf(std::string(page.text()));
  EXPECT_GT(commands, 20);
}

TEST(Help, EveryCommandHasAnExample) {
  const std::string help = test::Hcclsim("--help").out;
  int commands = 0;
  for (Lines lines(std::string_view(help).substr(help.find("Subcommands:") + 12)); lines.Next();
       ++commands) {
    const std::string name(Split(lines.text(), " ")[0]);
    EXPECT_THAT(test::Hcclsim(name + " --help").out,
                testing::ContainsRegex("Example:\n.*hcclsim " + name));
  }
  EXPECT_GT(commands, 10);
  EXPECT_THAT(test::Hcclsim("--version").out, HasSubstr("hcclsim 0."));
}

}  // namespace
}  // namespace hcclsim
