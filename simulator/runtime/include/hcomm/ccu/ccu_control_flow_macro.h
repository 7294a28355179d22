// Branches and loops that are decided when the kernel runs. Tracing runs each block once.
#pragma once

#include "ccu_variable.hpp"

namespace AscendC {
namespace ccu {
namespace detail {

// Each of these begins a block, and gives what ends it; null if the block is not to be traced.
using BlockEnd = void (*)();

inline CcuResult Test(CondExpr condition, decltype(&CcuIfBegin) with_constant,
                      decltype(&CcuIfBeginVar) with_variable) {
  return (condition.right_is_variable ? with_variable : with_constant)(
      condition.left, condition.right, condition.type, "");
}

inline BlockEnd BeginIf(CondExpr condition) {
  return Test(condition, CcuIfBegin, CcuIfBeginVar) == CCU_SUCCESS ? _CcuIfStackMarkBodyDone
                                                                   : nullptr;
}

inline BlockEnd BeginElse() {
  if (_CcuIfStackPopForElse() == nullptr || CcuIfElse("") != CCU_SUCCESS) return nullptr;
  return [] { CcuIfEnd(""); };
}

inline BlockEnd BeginDo() {
  if (CcuDoWhileBegin("") != CCU_SUCCESS) return nullptr;
  return [] { _CcuDoWhileStackPush(""); };
}

inline BlockEnd BeginWhile(CondExpr condition) {
  if (_CcuDoWhileStackPopForWhile() != nullptr) {
    Test(condition, CcuDoWhileEnd, CcuDoWhileEndVar);
    return nullptr;
  }
  if (Test(condition, CcuWhileBegin, CcuWhileBeginVar) != CCU_SUCCESS) return nullptr;
  return [] { CcuWhileEnd(""); };
}

}  // namespace detail
}  // namespace ccu
}  // namespace AscendC

#define HCCLSIM_CCU_BLOCK_AS(number, begin)                                                \
  for (auto ccu_end_##number = ::AscendC::ccu::detail::begin; ccu_end_##number != nullptr; \
       ccu_end_##number(), ccu_end_##number = nullptr)
#define HCCLSIM_CCU_BLOCK(number, begin) HCCLSIM_CCU_BLOCK_AS(number, begin)

#define CCU_IF(condition) HCCLSIM_CCU_BLOCK(__COUNTER__, BeginIf(condition))
#define CCU_ELSE HCCLSIM_CCU_BLOCK(__COUNTER__, BeginElse())
#define CCU_DO HCCLSIM_CCU_BLOCK(__COUNTER__, BeginDo())
// Right after the block of a CCU_DO, it is that loop's test.
#define CCU_WHILE(condition) HCCLSIM_CCU_BLOCK(__COUNTER__, BeginWhile(condition))
