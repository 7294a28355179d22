// Where the bytes of a space lie in a buffer.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "tasks/collective.h"

namespace hcclsim {

class Layout {
 public:
  // From `offset` up to the next piece, the space lies at `physical`. Pieces come in order.
  void Add(uint64_t offset, uint64_t physical) {
    if (!pieces_.empty() && pieces_.back().offset == offset) pieces_.pop_back();
    if (pieces_.empty() || physical - offset != pieces_.back().shift) {
      pieces_.push_back({offset, physical - offset});
    }
  }

  bool InOnePiece() const { return pieces_.size() <= 1; }

  // The physical offset of `offset`, and how many of `bytes` follow it there. With no piece, the
  // space lies where it is.
  Extent Locate(uint64_t offset, uint64_t bytes) const {
    if (InOnePiece()) return {offset + (pieces_.empty() ? 0 : pieces_[0].shift), bytes};
    const auto next = std::ranges::upper_bound(pieces_, offset, {}, &Piece::offset);
    return {offset + next[-1].shift,
            next == pieces_.end() ? bytes : std::min(bytes, next->offset - offset)};
  }

 private:
  struct Piece {
    uint64_t offset;
    uint64_t shift;  // wraps when the piece lies lower
  };
  std::vector<Piece> pieces_;
};

using Layouts = std::array<const Layout*, 4>;  // by Space

}  // namespace hcclsim
