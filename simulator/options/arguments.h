// Named options whose values are still text.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "tasks/status.h"

namespace hcclsim::options {

struct Flag {
  std::string name;   // "--size" or "-b,--minbytes"; without a dash, a positional argument
  std::string value;  // its placeholder, such as "BYTES"; empty for a switch
  std::string help;
  bool many = false;  // may be given more than once

  std::string LastName() const { return name.substr(name.rfind(',') + 1); }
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

  // If the flag was given, sets `target` to its text.
  template <typename T>
  void Copy(const std::string& name, T& target) const {
    if (Has(name)) target = Text(name);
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

std::vector<Flag> Joined(std::initializer_list<std::vector<Flag>> groups);

// The first of `flags` that was given is an error, with `why`.
absl::Status RefuseFlags(const Arguments& arguments, const std::vector<Flag>& flags,
                         std::string_view why);

// What messages call a field of a request: "--in-place" for "in_place".
std::string FlagOfField(std::string_view field);

}  // namespace hcclsim::options
