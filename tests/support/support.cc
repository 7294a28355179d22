#include "tests/support/support.h"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace hcclsim::test {

std::string SharedData(std::string_view path) {
  const char* shared = std::getenv("HCCLSIM_SHARED");
  return shared == nullptr || *shared == '\0' ? "" : fmt::format("{}/data/{}", shared, path);
}

std::string FileText(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::string TempFile(std::string_view name, std::string_view text) {
  std::string path = testing::TempDir() + std::string(name);
  std::ofstream(path, std::ios::binary) << text;
  return path;
}

Outcome Shell(const std::string& command) {
  const std::string out = TempFile("shell.out", "");
  const std::string err = TempFile("shell.err", "");
  const int status =
      std::system(fmt::format("({}\n) >'{}' 2>'{}' </dev/null", command, out, err).c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), FileText(out),
          FileText(err)};
}

}  // namespace hcclsim::test
