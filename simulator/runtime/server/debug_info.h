// Turns addresses of code into files, lines and functions, by the DWARF of each module.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tasks/finding.h"

namespace hcclsim::runtime {

class DebugInfo {
 public:
  DebugInfo();
  ~DebugInfo();

  // The line at `address`, as the file `module` counts addresses, and then the call of each
  // function that is inlined there. Empty if the module was built without -g.
  std::vector<SourceFrame> FramesAt(const std::string& module, uint64_t address);

 private:
  class Module;

  std::map<std::string, std::unique_ptr<Module>> modules_;
};

// The libraries that the ELF file at `path` names. Empty if it is no such file.
std::vector<std::string> NeededLibraries(const std::string& path);

}  // namespace hcclsim::runtime
