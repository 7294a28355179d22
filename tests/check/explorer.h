// Judges a small program by trying every interleaving. It knows no happens-before order: a fault is
// a state that can be reached, such as two conflicting accesses that could both run next.
#pragma once

#include <set>
#include <string>

#include "tests/check/program.h"

namespace hcclsim::test {

// The kinds of error of the first stage that has any. For a valid program, its warnings.
std::set<std::string> Explore(const Program& program);

}  // namespace hcclsim::test
