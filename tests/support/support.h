// What many tests need: files, the shared data, and running a program.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

#include "tasks/status.h"

namespace hcclsim::test {

// The value, or an exception that fails the test with the error's message.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(MessageOf(result.status()));
  return *std::move(result);
}
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(MessageOf(status));
}

// The message of an error; "OK" when there is none.
inline std::string ErrorOf(const absl::Status& status) {
  return status.ok() ? "OK" : MessageOf(status);
}
template <typename T>
std::string ErrorOf(const absl::StatusOr<T>& result) {
  return ErrorOf(result.status());
}

// `path` under the data folder of $HCCLSIM_SHARED; empty when that is not set.
std::string SharedData(std::string_view path);

std::string FileText(const std::string& path);
// Writes a file in the test's own folder and gives its path.
std::string TempFile(std::string_view name, std::string_view text);

struct Outcome {
  int status = 0;  // 128 + the signal, if one ended it
  std::string out;
  std::string err;
};
Outcome Shell(const std::string& command);
// Runs the built program; the test needs data = ["//:hcclsim"].
inline Outcome Hcclsim(const std::string& arguments) { return Shell("./hcclsim " + arguments); }

}  // namespace hcclsim::test

#define SKIP_WITHOUT_SHARED_DATA() \
  if (::hcclsim::test::SharedData("").empty()) GTEST_SKIP() << "needs the data in ../shared"
