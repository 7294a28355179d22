// Tasks, notifies and operator parameters in HCCL's exact words, oddities included, and back.
// They also format with fmt and stream with <<, which is how GoogleTest prints them.
#pragma once

#include <fmt/format.h>

#include <concepts>
#include <iosfwd>

#include "tasks/descriptors/descriptor.h"
#include "tasks/descriptors/op_params.h"

namespace hcclsim {

// The errors are HCCL's: for a local reduce of an invalid type, and for an operator without text.
absl::StatusOr<std::string> Describe(Descriptor task);
absl::StatusOr<std::string> Describe(CollOpParams params);
std::string Describe(LocalNotify notify);
std::string Describe(IpcRemoteNotify notify);
std::string Describe(RtsCntNotify notify);
std::string Describe(Rts1ToNCntNotify notify);
std::string Describe(const RtsNotify& notify);

// These find the text anywhere in a log line. What HCCL does not print keeps its default.
absl::StatusOr<Descriptor> ParseDescriptor(std::string_view line);
absl::StatusOr<CollOpParams> ParseCollOpParams(std::string_view line);

namespace internal {

template <typename T, typename Variant>
inline constexpr bool kIsIn = false;
template <typename T, typename... Members>
inline constexpr bool kIsIn<T, std::variant<Members...>> =
    std::same_as<T, std::variant<Members...>> || (std::same_as<T, Members> || ...);

template <typename T>
concept Worded =
    kIsIn<T, Descriptor> || kIsIn<T, LocalNotify> ||
    kIsIn<T,
          std::variant<CollOpParams, IpcRemoteNotify, RtsCntNotify, Rts1ToNCntNotify, RtsNotify>>;

template <typename T>
concept HcclEnum =
    kIsIn<T, std::variant<TaskType, MemcpyKind, ReduceOp, DataType, OpType, WqeMode>>;

// Where HCCL would fail, its error stands in angle brackets.
template <typename T>
std::string TextOf(const T& value) {
  if constexpr (HcclEnum<T>) {
    return fmt::format("{}::{}", EnumNames<T>::kEnum, NameOf(value));
  } else {
    absl::StatusOr<std::string> text = Describe(value);
    return text.ok() ? *std::move(text) : fmt::format("<{}>", MessageOf(text.status()));
  }
}

}  // namespace internal

template <typename Traits, typename T>
  requires internal::Worded<T> || internal::HcclEnum<T>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const T& value) {
  return out << internal::TextOf(value);
}

}  // namespace hcclsim

template <typename T>
  requires hcclsim::internal::Worded<T> || hcclsim::internal::HcclEnum<T>
struct fmt::formatter<T> : fmt::formatter<fmt::string_view> {
  template <typename Context>
  auto format(const T& value, Context& context) const {
    return fmt::formatter<fmt::string_view>::format(hcclsim::internal::TextOf(value), context);
  }
};
