// The program's commands. main.cc lists them in the order of its help.
#pragma once

#include "simulator/cli/command.h"

namespace hcclsim::cli {}  // namespace hcclsim::cli
