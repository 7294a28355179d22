// Errors are values. A message names the place, the value and what is allowed.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace hcclsim {

template <typename... Args>
absl::Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(fmt::vformat(format, fmt::make_format_args(args...)));
}

// `status` with "place: " before its message. OK stays OK.
absl::Status At(std::string_view place, const absl::Status& status);

template <typename T>
absl::StatusOr<T> At(std::string_view place, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return At(place, result.status());
}

inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

// A user's text in quotes, fit for a message: control bytes are escaped and a long text is cut.
std::string Quoted(std::string_view text);

}  // namespace hcclsim

#define HCCLSIM_RETURN_IF_ERROR(expression)                                 \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

#define HCCLSIM_PASTE_TOKENS(a, b) a##b
#define HCCLSIM_PASTE(a, b) HCCLSIM_PASTE_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define HCCLSIM_ASSIGN_OR_RETURN_AS(result, target, expression) \
  auto result = (expression);                                   \
  if (!result.ok()) return std::move(result).status();          \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define HCCLSIM_ASSIGN_OR_RETURN(target, expression) \
  HCCLSIM_ASSIGN_OR_RETURN_AS(HCCLSIM_PASTE(result_, __COUNTER__), target, expression)
