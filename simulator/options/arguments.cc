#include "simulator/options/arguments.h"

#include <algorithm>

namespace hcclsim::options {

std::vector<Flag> Joined(std::initializer_list<std::vector<Flag>> groups) {
  std::vector<Flag> flags;
  for (const std::vector<Flag>& group : groups) {
    flags.insert(flags.end(), group.begin(), group.end());
  }
  return flags;
}

absl::Status RefuseFlags(const Arguments& arguments, const std::vector<Flag>& flags,
                         std::string_view why) {
  for (const Flag& flag : flags) {
    const std::string name = flag.LastName();
    if (arguments.Has(name)) return Invalid("{} does not apply: {}", name, why);
  }
  return absl::OkStatus();
}

std::string FlagOfField(std::string_view field) {
  if (field == "sizes") return "-b, -e and -f";
  std::string flag = fmt::format("--{}", field);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

}  // namespace hcclsim::options
