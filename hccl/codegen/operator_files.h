// The source files of a custom AI CPU operator.
#pragma once

#include "hccl/codegen/program.h"

namespace hcclsim::codegen {

struct SourceFile {
  std::string name;
  std::string text;
};

struct Operator {
  std::string entry;  // a C identifier
  Collective collective;
  Cluster cluster;
  std::vector<Program> programs;  // one for each root that it serves
  // Whether the tasks treat all elements of a block alike, and so serve any count, also in place.
  bool scales = false;
  std::string origin;  // any text
  double planned_us = 0;
};

// Whether there is an entry for `op`: its ranks must all know the size of every block.
absl::Status CheckOperator(OpType op, std::string_view entry);

std::vector<SourceFile> FilesOf(const Operator& op);

// Those in files/. The build defines it.
std::vector<SourceFile> FixedFiles();

}  // namespace hcclsim::codegen
