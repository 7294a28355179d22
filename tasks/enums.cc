#include "tasks/enums.h"

#include <absl/strings/ascii.h>

namespace hcclsim {
namespace {

// What frameworks and Huawei's own tools call a type or a chip, and HCCL's name for it.
constexpr auto kSynonyms =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"float16", "fp16"},
                                                                  {"float32", "fp32"},
                                                                  {"float64", "fp64"},
                                                                  {"bf16", "bfp16"},
                                                                  {"bfloat16", "bfp16"},
                                                                  {"910b", "a2"},
                                                                  {"910c", "a3"},
                                                                  {"910_93", "a3"}});

// The chip of a model's name as npu-smi or aclrtGetSocName gives it; empty for any other text.
// HCCL takes "Ascend910" and "Ascend910B" for the 910A, though people call A2 the 910B.
std::string_view ChipOfModel(std::string_view text) {
  const std::string lowered = Lowered(text);
  std::string_view model = lowered;
  if (model.starts_with("ascend")) model.remove_prefix(6);
  if (model.starts_with(' ')) model.remove_prefix(1);
  const auto has_variant = [&](std::string_view family) {
    return model.size() > family.size() && model.starts_with(family) &&
           absl::ascii_isdigit(static_cast<unsigned char>(model[family.size()]));
  };
  if (has_variant("910b")) return "a2";
  if (model == "910c" || model == "910_93" || has_variant("910_93")) return "a3";
  if (model == "310p" || has_variant("310p") || model == "300i duo") return "300i";
  if (model == "950" || model.starts_with("950pr") || model.starts_with("950dt")) return "950";
  const bool first = model == "910" || model == "910a" || model == "910proa" ||
                     model == "910prob" || model == "910premiuma" ||
                     (model == "910b" && model != lowered);
  return first ? "910a" : "";
}

}  // namespace

std::string Lowered(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

bool SameName(std::string_view a, std::string_view b) {
  const auto take_letter = [](std::string_view& text) -> int {
    while (text.starts_with('_') || text.starts_with('-')) text.remove_prefix(1);
    if (text.empty()) return -1;
    const char letter = absl::ascii_tolower(static_cast<unsigned char>(text.front()));
    text.remove_prefix(1);
    return static_cast<unsigned char>(letter);
  };
  for (;;) {
    const int letter = take_letter(a);
    if (letter != take_letter(b)) return false;
    if (letter < 0) return true;
  }
}

absl::StatusOr<size_t> ParseChoice(std::string_view text, std::span<const std::string_view> names) {
  for (size_t index = 0; index < names.size(); ++index) {
    if (SameName(text, names[index])) return index;
  }
  if (const std::string_view chip = ChipOfModel(text); !chip.empty()) {
    for (size_t index = 0; index < names.size(); ++index) {
      if (SameName(chip, names[index])) return index;
    }
  }
  std::string allowed;
  for (size_t index = 0; index < names.size(); ++index) {
    allowed += (allowed.empty() ? "" : ", ") + Lowered(names[index]);
    for (const auto& [synonym, name] : kSynonyms) {
      if (!SameName(name, names[index])) continue;
      if (SameName(text, synonym)) return index;
      allowed += fmt::format(" = {}", synonym);
    }
  }
  return Invalid("{} is not one of {}", Quoted(text), allowed);
}

}  // namespace hcclsim
