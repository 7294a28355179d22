// A register of 64 bits.
#pragma once

#include "ccu_utils.hpp"

namespace AscendC {
namespace ccu {

// A condition for CCU_IF and CCU_WHILE. It has no value while the kernel is traced.
struct CondExpr {
  CcuVariableHandle left;
  CcuConditionType type;
  uint64_t right;
  bool right_is_variable;
};

// Here and in the other classes, a copy is a second name for the same register. Assigning an lvalue
// copies its value when the kernel runs, and assigning an rvalue makes this a name for that one.
class Variable final {
 public:
  Variable() { detail::Require(CcuVariableAlloc(&handle)); }
  explicit Variable(CcuVariableHandle reserved, uint32_t index = 0) {
    detail::Require(CcuVariableGetByIndex(reserved, index, &handle));
  }
  explicit Variable(detail::Existing existing) : handle(existing.handle) {}
  Variable(const Variable&) = default;
  Variable(Variable&&) = default;

  void operator=(Variable&& other) noexcept { handle = other.handle; }
  void operator=(const Variable& other) const {
    detail::Require(CcuVariableAssignVar(handle, other.handle));
  }
  void operator=(uint64_t value) const { detail::Require(CcuVariableAssignImm(handle, value)); }
  template <typename Right>
  void operator=(detail::Expression<Variable, Right> expression) const {
    expression.AssignTo(handle);
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators and types.
#define HCCLSIM_CCU_OPERATOR(plain, assigning, Operand, Right, function)    \
  detail::Expression<Variable, Right> operator plain(Operand right) const { \
    return {function, handle, NumberOf(right)};                             \
  }                                                                         \
  void operator assigning(Operand right) const { *this = *this plain right; }
#define HCCLSIM_CCU_COMPARISON(symbol, type)                                              \
  CondExpr operator symbol(uint64_t value) const { return {handle, type, value, false}; } \
  CondExpr operator symbol(const Variable& other) const {                                 \
    return {handle, type, other.handle, true};                                            \
  }
  // NOLINTEND(bugprone-macro-parentheses)

  // The 950 has only the sum of two variables, which wraps, and == and != with a constant.
  // clang-format off
  HCCLSIM_CCU_OPERATOR(+, +=, const Variable&, uint64_t, CcuVariableAddVarToVar)
  HCCLSIM_CCU_OPERATOR(-, -=, const Variable&, uint64_t, CcuVariableSubVarToVar)
  HCCLSIM_CCU_OPERATOR(*, *=, const Variable&, uint64_t, CcuVariableMulVarToVar)
  HCCLSIM_CCU_OPERATOR(&, &=, const Variable&, uint64_t, CcuVariableAndVarToVar)
  HCCLSIM_CCU_OPERATOR(|, |=, const Variable&, uint64_t, CcuVariableOrVarToVar)
  HCCLSIM_CCU_OPERATOR(^, ^=, const Variable&, uint64_t, CcuVariableXorVarToVar)
  HCCLSIM_CCU_OPERATOR(<<, <<=, const Variable&, uint64_t, CcuVariableShlVarToVar)
  HCCLSIM_CCU_OPERATOR(>>, >>=, const Variable&, uint64_t, CcuVariableShrVarToVar)
  HCCLSIM_CCU_OPERATOR(+, +=, uint16_t, uint16_t, CcuVariableAddImmToVar)
  HCCLSIM_CCU_OPERATOR(-, -=, uint16_t, uint16_t, CcuVariableSubImmToVar)
  HCCLSIM_CCU_OPERATOR(*, *=, uint16_t, uint16_t, CcuVariableMulImmToVar)
  HCCLSIM_CCU_COMPARISON(==, CCU_CONDITION_EQ)
  HCCLSIM_CCU_COMPARISON(!=, CCU_CONDITION_NE)
  HCCLSIM_CCU_COMPARISON(<, CCU_CONDITION_LT)
  HCCLSIM_CCU_COMPARISON(<=, CCU_CONDITION_LE)
  HCCLSIM_CCU_COMPARISON(>, CCU_CONDITION_GT)
  HCCLSIM_CCU_COMPARISON(>=, CCU_CONDITION_GE)
  // clang-format on
#undef HCCLSIM_CCU_OPERATOR
#undef HCCLSIM_CCU_COMPARISON

  detail::Expression<Variable> operator~() const {
    return {
        [](uint64_t result, uint64_t value, uint64_t) { return CcuVariableNotVar(result, value); },
        handle, 0};
  }

  CcuVariableHandle handle = 0;

 private:
  static uint64_t NumberOf(const Variable& variable) { return variable.handle; }
  static uint16_t NumberOf(uint16_t constant) { return constant; }
};

}  // namespace ccu
}  // namespace AscendC
