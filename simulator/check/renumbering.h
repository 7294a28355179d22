// New numbers, without gaps and in the old order, for the rows that a table keeps.
#pragma once

#include <cstdint>
#include <vector>

namespace hcclsim::check {

class Renumbering {
 public:
  explicit Renumbering(const std::vector<bool>& kept) {
    kept_before_.reserve(kept.size() + 1);
    kept_before_.push_back(0);
    for (const bool keeps : kept) kept_before_.push_back(kept_before_.back() + (keeps ? 1 : 0));
  }

  bool Keeps(uint32_t row) const { return kept_before_[row + 1] != kept_before_[row]; }
  // The number of rows that are kept before `row`, which is its new number if it is kept too.
  uint32_t operator[](uint32_t row) const { return kept_before_[row]; }
  uint32_t kept() const { return kept_before_.back(); }

 private:
  std::vector<uint32_t> kept_before_;
};

}  // namespace hcclsim::check
