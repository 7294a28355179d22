// GoogleTest matchers for schedules. Depend on //simulator/check:matchers.
//
//   EXPECT_THAT(schedule, IsValid());
//   EXPECT_THAT(schedule, IsValidOn(cluster, {.deterministic = true}));
//   EXPECT_THAT(broken, HasFinding(FindingKind::kRace, testing::HasSubstr("1:ccl[0, 8)")));
//
// A failure prints the findings.
#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <ostream>

#include "simulator/check/checker.h"
#include "simulator/check/finding_text.h"

namespace hcclsim {

inline void PrintTo(const Schedule& schedule, std::ostream* out) {
  *out << "a schedule of " << CountTasks(schedule).tasks << " tasks on " << schedule.resources.ranks
       << " ranks";
}

namespace internal {

class FindingsMatcher {
 public:
  using is_gtest_matcher = void;
  struct Wanted {
    FindingKind kind;
    testing::Matcher<const std::string&> text;
  };

  // Without `wanted` it matches a schedule that has no error.
  FindingsMatcher(std::optional<Cluster> cluster, CheckOptions options,
                  std::optional<Wanted> wanted)
      : cluster_(std::move(cluster)), options_(options), wanted_(std::move(wanted)) {}

  bool MatchAndExplain(const Schedule& schedule, std::ostream* out) const {
    const std::vector<Finding> findings =
        Check(schedule, cluster_ ? *cluster_ : Cluster::Ideal(schedule.resources.ranks), options_);
    if (out != nullptr) {
      *out << "which is " << VerdictText(findings) << "\n" << FindingsText(findings);
    }
    if (!wanted_) return !HasError(findings);
    return std::ranges::any_of(findings, [&](const Finding& finding) {
      return finding.kind == wanted_->kind && wanted_->text.Matches(FindingsText({&finding, 1}));
    });
  }
  void DescribeTo(std::ostream* out) const { Describe(out, "is valid", "has a "); }
  void DescribeNegationTo(std::ostream* out) const { Describe(out, "is not valid", "has no "); }

 private:
  void Describe(std::ostream* out, std::string_view validity, std::string_view has) const {
    if (!wanted_) {
      *out << validity;
      return;
    }
    *out << has << NameOf(wanted_->kind) << " finding whose text ";
    wanted_->text.DescribeTo(out);
  }

  std::optional<Cluster> cluster_;
  CheckOptions options_;
  std::optional<Wanted> wanted_;
};

}  // namespace internal

// No error on the ideal cluster. Warnings are allowed.
inline internal::FindingsMatcher IsValid(CheckOptions options = {}) {
  return {std::nullopt, options, std::nullopt};
}

inline internal::FindingsMatcher IsValidOn(Cluster cluster, CheckOptions options = {}) {
  return {std::move(cluster), options, std::nullopt};
}

// An error or warning of this kind. `text` sees the finding as it is printed, with its tasks.
inline internal::FindingsMatcher HasFinding(
    FindingKind kind, testing::Matcher<const std::string&> text = testing::_) {
  return {std::nullopt, {}, {{kind, std::move(text)}}};
}

inline internal::FindingsMatcher HasFindingOn(
    Cluster cluster, FindingKind kind, testing::Matcher<const std::string&> text = testing::_) {
  return {std::move(cluster), {}, {{kind, std::move(text)}}};
}

}  // namespace hcclsim
