// What `codegen` wrote.
#pragma once

#include "hccl/text/file.h"
#include "simulator/job/codegen.h"

namespace hcclsim::output {

void PrintCodegen(const job::CodegenResult& result, Output& out);
void PrintCodegenJson(const job::CodegenResult& result, Output& out);

}  // namespace hcclsim::output
