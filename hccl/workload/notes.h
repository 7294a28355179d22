// What a profile shows of a call that its schedule does not hold.
#pragma once

#include <absl/container/node_hash_map.h>

#include <string>
#include <vector>

#include "tasks/schedule.h"

namespace hcclsim {

// The names of marks. A user's own name follows kUserMark, so it is never taken for another.
inline constexpr std::string_view kStepMark = "step";
inline constexpr std::string_view kUserMark = "mark:";

// The call as its caller made it: a send runs on a communicator of two, and a bucket as one call.
struct CallNote {
  OpType op = OpType::kSend;
  CommId comm = 0;
  DataType dtype = DataType::kInvalid;
  uint64_t count = 0;
  uint64_t input_bytes = 0;
  uint64_t output_bytes = 0;
  uint64_t staging_bytes = 0;
  std::vector<std::string> fused;  // the calls that it stands for, if several
  std::string name;                // the caller's own; may be empty
};

// By stream, and by how many calls began on that stream before. Few calls have one.
using CallNotes = absl::node_hash_map<std::pair<StreamId, uint64_t>, CallNote>;

}  // namespace hcclsim
