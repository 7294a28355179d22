// The lines of `describe --descriptors`.
#include <algorithm>

#include "hccl/vectors/lines.h"
#include "tasks/descriptors/text.h"
#include "tasks/descriptors/wording.h"

namespace hcclsim::vectors {
namespace {

using internal::Slot;
using internal::Style;
using internal::Wording;
using internal::WordingOf;

absl::Status ReadSlot(const Json& value, const Slot& slot) {
  if (const auto* text = std::get_if<std::string*>(&slot.target)) {
    HCCLSIM_ASSIGN_OR_RETURN(**text, value.String());
    return absl::OkStatus();
  }
  uint64_t number = 0;
  if (const auto names = internal::NamesIn(slot.target); !names.empty()) {
    HCCLSIM_ASSIGN_OR_RETURN(std::string_view name, value.String());
    if (SameName(name, "bf16")) name = "BFP16";
    HCCLSIM_ASSIGN_OR_RETURN(number, SameName(name, "invalid")
                                         ? names.size()
                                         : At(value.Path(), ParseChoice(name, names)));
  } else if (std::holds_alternative<bool*>(slot.target)) {
    HCCLSIM_ASSIGN_OR_RETURN(number, value.Bool());
  } else {
    HCCLSIM_ASSIGN_OR_RETURN(number, value.Unsigned());
  }
  return SetNumber(slot, number);
}

// Reads the slots of the task, or those of its notify. `known` starts with the keys to pass over.
absl::Status ReadSlots(const Json& object, const Wording& wording, bool of_notify,
                       std::vector<std::string_view> known, bool required) {
  std::vector<const Slot*> slots;
  for (const Slot& slot : wording.slots) {
    if (slot.of_notify != of_notify || slot.style == Style::kElements) continue;
    slots.push_back(&slot);
    if (std::ranges::find(known, slot.key) == known.end()) known.push_back(slot.key);
  }
  HCCLSIM_RETURN_IF_ERROR(RefuseOtherKeys(object, known));
  for (const Slot* slot : slots) {
    if (required || object[slot->key].present()) {
      HCCLSIM_RETURN_IF_ERROR(ReadSlot(object[slot->key], *slot));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Descriptor> ReadTask(const Json& line) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::string_view name, line["task"].String());
  const absl::StatusOr<TaskType> by_type = ParseEnum<TaskType>(name);
  HCCLSIM_ASSIGN_OR_RETURN(const size_t type,
                           by_type.ok() ? static_cast<size_t>(*by_type)
                                        : At("task", ParseChoice(name, internal::ClassNames())));
  const Json fields = line["fields"];
  const Json notify = fields["notify"];
  std::string choices;
  for (Descriptor& task : internal::BlankTasks(static_cast<TaskType>(type))) {
    const Wording wording = WordingOf(task);
    std::vector<std::string_view> unprinted = {"taskId", "streamId"};
    if (wording.notify_class.empty()) {
      if (wording.slots[0].key == "dbIndex" && fields["qpn"].present()) continue;
    } else {
      choices += fmt::format("{}{}", choices.empty() ? "" : " or ", wording.notify_class);
      if (!SameName(notify["kind"].Text(), wording.notify_class)) continue;
      HCCLSIM_RETURN_IF_ERROR(
          ReadSlots(notify, wording, /*of_notify=*/true, {"kind"}, /*required=*/true));
      unprinted.emplace_back("notify");
    }
    HCCLSIM_RETURN_IF_ERROR(
        ReadSlots(fields, wording, /*of_notify=*/false, unprinted, /*required=*/true));
    return std::move(task);
  }
  return notify.is_object() ? notify["kind"].Refuse(choices)
                            : notify.Refuse("an object whose kind is " + choices);
}

// A field that is left out keeps HCCL's default.
absl::StatusOr<CollOpParams> ReadParams(const Json& line) {
  CollOpParams params;
  if (!SameName(line["op"].Text(), "invalid")) {
    HCCLSIM_ASSIGN_OR_RETURN(params.op_type, line["op"].As<OpType>());
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Wording wording, WordingOf(params));
  HCCLSIM_RETURN_IF_ERROR(ReadSlots(
      line["fields"], wording, /*of_notify=*/false,
      {"dataType", "reduceOp", "outputDataType", "count", "root", "dstRank", "sendBuf", "recvBuf"},
      /*required=*/false));
  return params;
}

std::string FieldsOf(const Wording& wording) {
  std::string fields;
  std::string notify = fmt::format("\"kind\":\"{}\"", wording.notify_class);
  for (const Slot& slot : wording.slots) {
    std::string& members = slot.of_notify ? notify : fields;
    const uint64_t number = internal::NumberIn(slot.target);
    if (const auto* text = std::get_if<std::string*>(&slot.target)) {
      AddMember(members, slot.key, JsonString(**text));
    } else if (const auto names = internal::NamesIn(slot.target); !names.empty()) {
      AddMember(members, slot.key, JsonString(number < names.size() ? names[number] : "INVALID"));
    } else if (std::holds_alternative<bool*>(slot.target)) {
      AddMember(members, slot.key, number != 0 ? "true" : "false");
    } else if (slot.style != Style::kElements) {
      AddNumber(members, slot.key, number, std::holds_alternative<uint64_t*>(slot.target));
    }
  }
  if (!wording.notify_class.empty()) AddMember(fields, "notify", "{" + notify + "}");
  return fields;
}

absl::StatusOr<std::string> AnswerFor(absl::StatusOr<Descriptor> task) {
  HCCLSIM_RETURN_IF_ERROR(task.status());
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, Describe(*task));
  return fmt::format(R"("task":"{}","fields":{{{}}},"text":{})",
                     internal::ClassNames()[task->index()], FieldsOf(WordingOf(*task)),
                     JsonString(text));
}

absl::StatusOr<std::string> AnswerFor(absl::StatusOr<CollOpParams> params) {
  HCCLSIM_RETURN_IF_ERROR(params.status());
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, Describe(*params));
  return fmt::format(R"("op":"{}","fields":{{{}}},"text":{})", NameOf(params->op_type),
                     FieldsOf(*WordingOf(*params)), JsonString(text));
}

}  // namespace

absl::StatusOr<std::string> ParseLogLine(std::string_view line) {
  if (line.find("CollOpParams[") < line.find("Task TaskType::")) {
    return AnswerFor(ParseCollOpParams(line));
  }
  return AnswerFor(ParseDescriptor(line));
}

absl::StatusOr<std::string> DescribeVector(const Json& line) {
  if (!line["fields"].present() && line["text"].present()) return ParseLogLine(line["text"].Text());
  if (!line["op"].present() && !line["task"].present()) {
    return Invalid("there is neither task nor op; give one with its fields, or only a text");
  }
  return line["op"].present() ? AnswerFor(ReadParams(line)) : AnswerFor(ReadTask(line));
}

}  // namespace hcclsim::vectors
