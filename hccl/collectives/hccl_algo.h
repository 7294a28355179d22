// The HCCL_ALGO environment variable, in both of its grammars:
//
//   level0:NA;level1:NHR     allreduce=level0:NA;level1:NB/broadcast=level0:NA;level1:NHR
//   allreduce:sole{nhr}      parallel{mesh,nhr};allgather:not(sole{})        (the 950 only)
#pragma once

#include <array>
#include <string>
#include <vector>

#include "tasks/enums.h"

namespace hcclsim {

// One segment of the 950's grammar. Names are in lower case, without '_'.
struct ExecutorSetting {
  struct Template {
    std::string name;       // "nhr", "meshoneshot"
    bool excluded = false;  // not(name): any other template in this place
  };

  std::string executor;             // "sole", "parallel"
  std::vector<Template> templates;  // by level; empty means any
  bool excluded = false;            // not(executor{templates})
};

// What an HCCL_ALGO string says about one operator.
struct HcclAlgo {
  // In HCCL's spelling, such as "H-D_R". Empty where the string says "NA" or nothing.
  std::array<std::string, 4> levels;
  // The segments that name the operator or none, the last first: HCCL takes the first that fits.
  std::vector<ExecutorSetting> executors;
};

// Whether BuildOptions::algorithm is an HCCL_ALGO string of either grammar.
bool IsHcclAlgo(std::string_view text);
// Whether such a string has the 950's grammar.
bool NamesExecutors(std::string_view text);
absl::StatusOr<HcclAlgo> ParseHcclAlgo(std::string_view text, OpType op);
// Its part for the 950's grammar, on a text without white space.
absl::StatusOr<std::vector<ExecutorSetting>> ParseExecutors(std::string_view text, OpType op);

// The operator's name in an HCCL_ALGO string; empty for those that it cannot configure.
std::string_view HcclAlgoOperator(OpType op);
// Whether HCCL on `chip` honours `name`, as HCCL_ALGO spells it, for `op` at `level`, 1 or 2.
bool HcclAccepts(Chip chip, OpType op, size_t level, std::string_view name);

}  // namespace hcclsim
