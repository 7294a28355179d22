// Findings for people and for programs.
#pragma once

#include <span>
#include <string>

#include "tasks/finding.h"

namespace hcclsim {

// Each finding as a compiler would write it, with its tasks below. `file` goes before the line
// number of a task that names no file itself. The lines of a message after its first are notes,
// which say what its author calls the things in it, and stand last.
std::string FindingsText(std::span<const Finding> findings, std::string_view file = "");

std::string FrameText(const SourceFrame& frame);  // "op.cc:46 in Acquire"

// "valid", "valid, with 1 warning" or "not valid: 2 errors".
std::string VerdictText(std::span<const Finding> findings);

// The members "valid" and "findings" of a JSON object, without braces around them.
std::string FindingsJsonMembers(std::span<const Finding> findings);

}  // namespace hcclsim
