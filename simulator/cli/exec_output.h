// The answers of `exec`, which only the command line has.
#pragma once

#include "simulator/cli/command.h"
#include "simulator/job/thorough.h"

namespace hcclsim::cli {

// The last `shown` findings are left out, since the user has seen them.
void PrintExec(const job::ExecResult& result, size_t shown, Output& out);
void PrintExecJson(const job::ExecResult& result, Output& out);

// `arguments` are those of the command, from which that of a failing case is made.
void PrintThorough(const job::ThoroughResult& result, const Arguments& arguments, Output& out);
void PrintThoroughJson(const job::ThoroughResult& result, const Arguments& arguments, Output& out);

// As a shell reads it back.
std::string ShellWord(std::string_view word);

}  // namespace hcclsim::cli
