// Draws a finding about whole calls, which has no tasks to show around it.
#pragma once

#include "tasks/finding.h"

namespace hcclsim {

// For Graphviz: a box for each call that the first finding names.
std::string DrawCalls(std::span<const Finding> findings);

}  // namespace hcclsim
