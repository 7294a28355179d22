// A command as data: its flags drive parsing and help, and one function runs it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hccl/text/file.h"
#include "tasks/status.h"

namespace hcclsim::cli {

struct Flag {
  std::string name;   // "--size" or "-b,--minbytes"; without a dash, a positional argument
  std::string value;  // its placeholder, such as "BYTES"; empty for a switch
  std::string help;
  bool many = false;  // may be given more than once
};

// What the user gave, by each flag's last name.
class Arguments {
 public:
  void Set(const std::string& name, std::vector<std::string> values) {
    given_[name] = std::move(values);
  }

  bool Has(const std::string& name) const { return given_.contains(name); }
  std::string Text(const std::string& name, const std::string& fallback = "") const {
    return Has(name) ? given_.at(name).back() : fallback;
  }
  std::vector<std::string> All(const std::string& name) const {
    return Has(name) ? given_.at(name) : std::vector<std::string>();
  }

  // If the flag was given, sets `target` to what `parse` makes of it. An error names the flag.
  template <typename T, typename Parse>
  absl::Status Read(const std::string& name, T& target, Parse parse) const {
    if (!Has(name)) return absl::OkStatus();
    HCCLSIM_ASSIGN_OR_RETURN(auto value, At(name, parse(Text(name))));
    target = static_cast<T>(std::move(value));
    return absl::OkStatus();
  }

 private:
  std::map<std::string, std::vector<std::string>> given_;
};

// An error status ends the program with kBadInput and its message on standard error.
enum class Exit : uint8_t { kDone = 0, kWrong = 1, kBadInput = 2 };

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Flag> flags;
  absl::StatusOr<Exit> (*run)(const Arguments& arguments, Output& out) = nullptr;
};

// Prints "hcclsim: warning: ..." on standard error.
void Warn(std::string_view message);

}  // namespace hcclsim::cli
