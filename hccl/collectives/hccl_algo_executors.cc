// The 950's grammar of HCCL_ALGO:
//
//   setting  = segment {";" segment} [";"]
//   segment  = [operator ":"] (choice | "not(" choice ")")
//   choice   = template | executor "{" [item {"," item}] "}"
//   item     = ["levelN="] (template | "not(" template ")")
#include <algorithm>
#include <cctype>
#include <map>

#include "hccl/collectives/hccl_algo.h"
#include "hccl/text/numbers.h"

namespace hcclsim {
namespace {

constexpr auto kOperators = std::to_array<std::string_view>(
    {"allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "alltoallvc", "broadcast",
     "reduce", "reducescatter", "reducescatterv", "scatter"});
constexpr auto kExecutors = std::to_array<std::string_view>(
    {"sole", "sequence", "parallel", "pipeline", "concur", "strictordered"});
constexpr auto kTemplates = std::to_array<std::string_view>(
    {"mesh", "mesh2die", "meshoneshot", "meshtwoshot", "meshconcur", "meshmultilink", "meshchunk",
     "meshchunktwoshot", "nhr", "nhrmultilink", "nhraicpureduce", "nhrsinglechannel",
     "meshconcurrent"});

class Parser {
 public:
  // `text` has no white space.
  explicit Parser(std::string_view text) : rest_(text) {}

  absl::StatusOr<std::vector<ExecutorSetting>> SettingsFor(OpType op) {
    std::vector<ExecutorSetting> settings;
    while (!rest_.empty()) {
      bool applies = true;
      if (const std::string_view name = TakeNameBefore(':'); !name.empty()) {
        HCCLSIM_ASSIGN_OR_RETURN(const std::string named, Known("operator", name, kOperators));
        applies = named == LowerNameOf(op);
      }
      const bool excluded = TakeNot();
      HCCLSIM_ASSIGN_OR_RETURN(ExecutorSetting setting, ReadChoice());
      setting.excluded = excluded;
      if (excluded) HCCLSIM_RETURN_IF_ERROR(Expect(')'));
      if (applies) settings.push_back(std::move(setting));
      if (!rest_.empty()) HCCLSIM_RETURN_IF_ERROR(Expect(';'));
    }
    std::ranges::reverse(settings);
    return settings;
  }

 private:
  static absl::StatusOr<std::string> Known(std::string_view what, std::string_view name,
                                           std::span<const std::string_view> names) {
    HCCLSIM_ASSIGN_OR_RETURN(const size_t index, At(what, ParseChoice(name, names)));
    return std::string(names[index]);
  }

  std::string_view NextName() const {
    const auto in_name = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
    };
    return {rest_.begin(), std::ranges::find_if_not(rest_, in_name)};
  }

  bool Take(char mark) {
    const bool found = rest_.starts_with(mark);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  // Takes a name and `mark` if both come next. Otherwise takes nothing, and gives an empty name.
  std::string_view TakeNameBefore(char mark) {
    const std::string_view name = NextName();
    if (name.empty() || !rest_.substr(name.size()).starts_with(mark)) return "";
    rest_.remove_prefix(name.size() + 1);
    return name;
  }

  bool TakeNot() { return SameName(NextName(), "not") && !TakeNameBefore('(').empty(); }

  absl::Status Expect(char mark) {
    if (Take(mark)) return absl::OkStatus();
    return Invalid("'{}' is missing {}; write it as in allreduce:parallel{{mesh,nhr}}", mark,
                   rest_.empty() ? "at the end" : "before " + Quoted(rest_));
  }

  absl::StatusOr<ExecutorSetting::Template> ReadTemplate() {
    ExecutorSetting::Template read = {.excluded = TakeNot()};
    const std::string_view name = NextName();
    rest_.remove_prefix(name.size());
    HCCLSIM_ASSIGN_OR_RETURN(read.name, Known("template", name, kTemplates));
    if (read.excluded) HCCLSIM_RETURN_IF_ERROR(Expect(')'));
    return read;
  }

  // Levels only give the order, so gaps between them close.
  absl::StatusOr<std::vector<ExecutorSetting::Template>> ReadItems() {
    std::map<uint64_t, ExecutorSetting::Template> by_level;
    for (bool more = !rest_.starts_with('}'); more; more = Take(',')) {
      uint64_t level = by_level.empty() ? 0 : by_level.rbegin()->first + 1;
      if (const std::string name = Lowered(TakeNameBefore('=')); !name.empty()) {
        if (!name.starts_with("level")) return Invalid("{} is no level; use level0", Quoted(name));
        HCCLSIM_ASSIGN_OR_RETURN(level, At("level", ParseUnsigned(name.substr(5), 0, UINT32_MAX)));
      }
      HCCLSIM_ASSIGN_OR_RETURN(by_level[level], ReadTemplate());
    }
    std::vector<ExecutorSetting::Template> templates;
    templates.reserve(by_level.size());
    for (auto& [level, read] : by_level) templates.push_back(std::move(read));
    return templates;
  }

  absl::StatusOr<ExecutorSetting> ReadChoice() {
    ExecutorSetting setting = {.executor = "sole"};
    const std::string_view executor = TakeNameBefore('{');
    if (executor.empty()) {
      HCCLSIM_ASSIGN_OR_RETURN(setting.templates.emplace_back(), ReadTemplate());
      return setting;
    }
    HCCLSIM_ASSIGN_OR_RETURN(setting.executor, Known("executor", executor, kExecutors));
    HCCLSIM_ASSIGN_OR_RETURN(setting.templates, ReadItems());
    HCCLSIM_RETURN_IF_ERROR(Expect('}'));
    return setting;
  }

  std::string_view rest_;
};

}  // namespace

absl::StatusOr<std::vector<ExecutorSetting>> ParseExecutors(std::string_view text, OpType op) {
  return Parser(text).SettingsFor(op);
}

}  // namespace hcclsim
