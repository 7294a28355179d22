// The manual and the help stay true: their commands run, and their code is code that is tested.
// tests/package/run does the same for docs/install.md.
#include <algorithm>
#include <filesystem>

#include "hccl/text/file.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Outcome;
using testing::HasSubstr;

struct Block {
  std::string page;
  std::string language;
  uint32_t first_line = 0;  // of its opening fence
  uint32_t last_line = 0;
  std::vector<std::string> lines;  // trimmed, and none blank

  std::string Place() const { return fmt::format("{}:{}", page, first_line); }
};

std::vector<std::string> Pages() {
  std::vector<std::string> pages = {"README.md", "README.zh.md"};
  for (const auto& file : std::filesystem::directory_iterator("docs")) {
    if (file.path().extension() == ".md") pages.push_back(file.path());
  }
  std::ranges::sort(pages);
  return pages;
}

std::vector<Block> Blocks() {
  std::vector<Block> blocks;
  for (const std::string& page : Pages()) {
    if (page == "docs/install.md") continue;
    const std::string text = test::FileText(page);
    bool inside = false;
    for (Lines lines(text); lines.Next();) {
      if (lines.text().starts_with("```")) {
        inside = !inside;
        if (inside) blocks.push_back({page, std::string(lines.text().substr(3)), lines.number()});
        blocks.back().last_line = lines.number();
      } else if (inside) {
        blocks.back().lines.emplace_back(lines.text());
      }
    }
  }
  return blocks;
}

// Each `session` has a folder of its own, which starts with the reader's files.
Outcome RunAsReader(const std::string& session, const std::string& command) {
  static const Outcome files =
      test::Shell("tests/end_to_end/reader_files.sh \"$TEST_TMPDIR/files\"");
  if (files.status != 0) throw std::runtime_error(files.err);
  return test::Shell(fmt::format(
      "cd \"$TEST_TMPDIR\" && {{ [ -d {0} ] || cp -a files {0}; }} && cd {0} && export "
      "PATH=$PWD/tools:$PATH OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 && {1}",
      session, command));
}

bool IsShell(const Block& block) { return block.language == "sh" || block.language == "shell"; }

// A line must exit 0, unless it ends in "# exits 1". A text block right after a block of commands
// shows lines of their output, with "..." for those left out. All pages run in one folder, as a
// reader would run them.
TEST(Docs, CommandsRunAndPrintWhatIsShown) {
  const std::vector<Block> blocks = Blocks();
  int commands = 0;
  int shown = 0;
  for (auto block = blocks.begin(); block != blocks.end(); ++block) {
    if (!IsShell(*block)) continue;
    std::string output = "\n";
    for (const std::string& line : block->lines) {
      const Outcome outcome = RunAsReader("manual", line);
      EXPECT_EQ(outcome.status, line.ends_with("# exits 1") ? 1 : 0)
          << block->Place() << ": " << line << "\n"
          << outcome.err;
      for (Lines lines(outcome.out); lines.Next();) output += std::string(lines.text()) + "\n";
      ++commands;
    }
    const auto next = block + 1;
    if (next == blocks.end() || next->language != "text" || next->page != block->page ||
        next->first_line != block->last_line + 2) {
      continue;
    }
    for (const std::string& line : next->lines) {
      if (line == "...") continue;
      EXPECT_THAT(output, HasSubstr("\n" + line + "\n")) << next->Place();
      ++shown;
    }
  }
  EXPECT_GT(commands, 30);
  EXPECT_GT(shown, 5);
}

// The command that reads a block, told by its first line.
std::string ReaderOf(const Block& block) {
  const std::string& first = block.lines.front();
  if (block.language == "toml") return "hcclsim cluster";
  if (first.starts_with("series,")) return "hcclsim compare";
  if (block.language == "csv") return "hcclsim check --op alltoallv --cluster ideal:3 --counts";
  if (first.starts_with(R"({"chip")")) return "hcclsim encode";
  if (first.starts_with(R"({"task")")) return "hcclsim describe --descriptors";
  return "hcclsim check";
}

TEST(Docs, FilesAreReadWithoutAWarning) {
  int files = 0;
  for (const Block& block : Blocks()) {
    if (IsShell(block) || block.language == "text" || block.language == "cpp") continue;
    if (block.language == "python") continue;  // tests/python runs these.
    std::string text;
    for (const std::string& line : block.lines) text += line + "\n";
    const Outcome outcome = test::Shell(
        fmt::format("./{} '{}'", ReaderOf(block), test::TempFile("block." + block.language, text)));
    EXPECT_EQ(outcome.status, 0) << block.Place() << "\n" << outcome.out;
    EXPECT_EQ(outcome.err, "") << block.Place();
    ++files;
  }
  EXPECT_GT(files, 4);
}

std::string WithoutSpace(std::string text) {
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
  return text;
}

TEST(Docs, CodeStandsInAProgramThatIsRun) {
  const std::string tested =
      WithoutSpace(test::Shell("cat tests/end_to_end/snippets_test.cc examples/*.cc").out);
  int snippets = 0;
  for (const Block& block : Blocks()) {
    if (block.language != "cpp") continue;
    std::string code;
    for (const std::string& line : block.lines) {
      if (line.starts_with("#include")) {
        EXPECT_NE(tested.find(WithoutSpace(line)), std::string::npos) << block.Place() << line;
      } else {
        code += line;
      }
    }
    EXPECT_NE(tested.find(WithoutSpace(code)), std::string::npos)
        << block.Place() << " is in neither snippets_test.cc nor examples/";
    ++snippets;
  }
  EXPECT_GT(snippets, 4);
}

// The names that GitHub gives a page's headings, each between '#' and a line break.
std::string AnchorsOf(const std::string& page) {
  return test::Shell(fmt::format(R"(sed -nE '/^#+ /{{s/^#+ //; s/[^[:alnum:] _-]//g; y/ /-/; )"
                                 R"(s/.*/#\L&/p}}' '{}')",
                                 page))
      .out;
}

TEST(Docs, LinksBetweenPagesLeadSomewhere) {
  int count = 0;
  for (const std::string& page : Pages()) {
    const std::string links =
        test::Shell(R"(grep -oP '\]\(\K((docs/)?\w+\.md|(?=#))[^)]*' )" + page).out;
    for (Lines link(links); link.Next(); ++count) {
      const std::vector<std::string_view> parts = Split(link.text(), "#");
      const std::string target =
          parts[0].empty() ? page : std::filesystem::path(page).replace_filename(parts[0]).string();
      EXPECT_THAT(AnchorsOf(target),
                  HasSubstr(parts.size() > 1 ? fmt::format("#{}\n", parts[1]) : "#"))
          << page << ": " << link.text();
    }
  }
  EXPECT_GT(count, 40);
}

TEST(Help, EveryCommandHasAnExampleThatRuns) {
  const std::string names =
      test::Hcclsim("--help | sed -n '/^Subcommands/,/^$/p' | awk '/^  / { print $1 }'").out;
  int commands = 0;
  for (Lines name(names); name.Next(); ++commands) {
    const std::string example =
        test::Hcclsim(fmt::format("{} --help | sed '1,/^Example:/d'", name.text())).out;
    ASSERT_THAT(example, HasSubstr(fmt::format("hcclsim {}", name.text())));
    const Outcome outcome = RunAsReader("help", example);
    EXPECT_EQ(outcome.status, 0) << example << outcome.err;
  }
  EXPECT_GT(commands, 10);
}

TEST(Help, VersionIsOneLine) {
  const Outcome outcome = test::Hcclsim("--version");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, testing::MatchesRegex("hcclsim [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

}  // namespace
}  // namespace hcclsim
