#include "tasks/testing/matchers.h"

#include <absl/strings/str_join.h>

#include "tasks/encoding/sqe.h"
#include "tasks/encoding/wqe.h"

namespace hcclsim::encoding {

bool EncodingMatcher::Matches(ByteSpan actual, std::ostream* explanation) const {
  const std::vector<std::string> faults = layouts_.ok()
                                              ? DifferingFields(*layouts_, actual, expected_)
                                              : std::vector{MessageOf(layouts_.status())};
  if (explanation != nullptr && !faults.empty()) {
    *explanation << "in which " << absl::StrJoin(faults, "; ");
  }
  return faults.empty();
}

EncodingMatcher SqesEq(Chip chip, ByteSpan expected) { return {SqeLayouts(chip), expected}; }
EncodingMatcher WqesEq(ByteSpan expected) { return {WqeLayouts(), expected}; }
EncodingMatcher DoorbellEq(DoorbellKind kind, ByteSpan expected) {
  return {DoorbellLayouts().subspan(static_cast<size_t>(kind), 1), expected};
}

}  // namespace hcclsim::encoding
