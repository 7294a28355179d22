// The function that users call, with the signature of HCCL's own.
#pragma once

#include <string>

#include "tasks/enums.h"

namespace hcclsim::codegen {

struct EntryForm {
  OpType op;
  std::string_view layout;
  std::string_view parameters;  // but the communicator and the stream
  std::string_view body;        // makes `request`
};

// Null if the operator has none.
const EntryForm* EntryFormOf(OpType op);
std::string EntryFile(const EntryForm& form, std::string_view entry);

}  // namespace hcclsim::codegen
