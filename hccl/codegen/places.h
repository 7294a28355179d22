// Turns a schedule's addresses into places that do not depend on the count.
#pragma once

#include "hccl/codegen/program.h"

namespace hcclsim::codegen {

// The blocks of one rank's input and output.
class UserBlocks {
 public:
  UserBlocks(const Resources& resources, const Call& call);

  // Also shortens `bytes` to what lies in the same block.
  absl::StatusOr<Place> PlaceOf(Address address, uint64_t& bytes) const;

 private:
  const Resources* resources_;
  std::array<std::vector<Range>, 2> blocks_;  // of the output, and of the input
};

std::vector<uint64_t> BlockBytesOf(const Collective& collective, Rank ranks);

// Closes the gaps between the parts of the CCL buffer that are used, so that cells can grow. Then
// sets the program's `ccl_bytes` and `cell_bytes`.
void SetCells(Program& program);

}  // namespace hcclsim::codegen
