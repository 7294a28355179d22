// Builds CANN programs with g++ and `hcclsim flags`, and runs them as a user does.
#pragma once

#include <absl/strings/str_split.h>

#include <set>

#include "tests/support/support.h"

namespace hcclsim {

using test::Outcome;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

MATCHER_P2(Ends, status, text, "") {
  *result_listener << "exit " << arg.status << "\n" << arg.out << arg.err;
  return arg.status == status && testing::Value(arg.out + arg.err, text);
}

// In the test's own folder, with `hcclsim` on the path and the sources under $SOURCES.
inline Outcome Shell(const std::string& command) {
  return test::Shell(
      fmt::format("(export SOURCES=$PWD PATH=$PWD:$PATH OMPI_ALLOW_RUN_AS_ROOT=1 "
                  "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1; cd \"$TEST_TMPDIR\"; {})",
                  command));
}

inline void Build(const std::string& command) {
  static std::set<std::string> built;
  if (!built.insert(command).second) return;
  ASSERT_THAT(Shell(command + " -Wall -Werror $(hcclsim flags)"), Ends(0, ""));
}

inline Outcome Scenario(const std::string& flags, const std::string& arguments,
                        const std::string& variables = "") {
  Build("g++ -std=c++14 $SOURCES/tests/runtime/*scenarios.cc -o scenarios");
  return Shell(fmt::format("{} hcclsim exec {} -- ./scenarios {}", variables, flags, arguments));
}

inline size_t Count(const std::string& text, const std::string& part) {
  return std::vector<std::string>(absl::StrSplit(text, part)).size() - 1;
}

inline double TimeOf(const Outcome& json) {
  return std::stod(json.out.substr(json.out.find("\"time_us\":") + 10));
}

}  // namespace hcclsim
