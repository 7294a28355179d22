// Matchers that compare two encodings and report the fields that differ by name.
//
//   EXPECT_THAT(bytes_from_my_driver, SqesEq(Chip::k950, *Encode(Chip::k950, sqe)));
//   // ... in which length is 8, expected 4
//
// The bytes under test are any contiguous range, such as a vector, an array or a span.
#pragma once

#include <gmock/gmock.h>

#include "tasks/encoding/doorbell.h"
#include "tasks/encoding/dump.h"

namespace hcclsim::encoding {

class EncodingMatcher {
 public:
  using is_gtest_matcher = void;

  EncodingMatcher(absl::StatusOr<Layouts> layouts, ByteSpan expected)
      : layouts_(std::move(layouts)), expected_(expected.begin(), expected.end()) {}

  template <typename Actual>
  bool MatchAndExplain(const Actual& actual, std::ostream* explanation) const {
    const auto bytes = std::as_bytes(std::span(actual));
    return Matches({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}, explanation);
  }
  void DescribeTo(std::ostream* out) const { *out << "is the encoding " << HexOf(expected_); }
  void DescribeNegationTo(std::ostream* out) const {
    *out << "is not the encoding " << HexOf(expected_);
  }

 private:
  bool Matches(ByteSpan actual, std::ostream* explanation) const;

  absl::StatusOr<Layouts> layouts_;
  Bytes expected_;
};

// One entry or several.
EncodingMatcher SqesEq(Chip chip, ByteSpan expected);
EncodingMatcher WqesEq(ByteSpan expected);
EncodingMatcher DoorbellEq(DoorbellKind kind, ByteSpan expected);

}  // namespace hcclsim::encoding
