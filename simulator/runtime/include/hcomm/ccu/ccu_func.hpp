// The body of a loop or of a function.
#pragma once

#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "ccu_variable.hpp"

namespace AscendC {
namespace ccu {

class Func {
 public:
  // `lambda` returns nothing, and takes any number of variables.
  template <typename Lambda>
  explicit Func(Lambda lambda)
      : Func(std::move(lambda), decltype(ParametersOf(&Lambda::operator()))()) {}
  Func(const Func&) = delete;
  Func& operator=(const Func&) = delete;

  uint32_t NumIn() const { return parameters_; }
  void RunBody(Variable* arguments) const { trace_(arguments); }

 private:
  template <typename Lambda, typename... Parameters>
  static std::index_sequence_for<Parameters...> ParametersOf(void (Lambda::*)(Parameters...) const);

  template <typename Lambda, size_t... kIndices>
  Func(Lambda lambda, std::index_sequence<kIndices...>)
      : parameters_(sizeof...(kIndices)), trace_([lambda](Variable* arguments) {
          static_cast<void>(arguments);
          lambda(arguments[kIndices]...);
        }) {}

  uint32_t parameters_;
  std::function<void(Variable*)> trace_;
};

// The first call in a kernel traces the body. Arguments are copied in.
template <Func& kFunction, typename... Variables>
CcuResult CallFunc(Variables... arguments) {
  if (sizeof...(arguments) != kFunction.NumIn()) return CCU_E_PARA;
  uint64_t function = 0;
  detail::Require(CcuFuncBlockLookup(&kFunction, &function));
  if (function == 0) {
    detail::Require(CcuFuncBlockBegin(&kFunction, &function));
    std::vector<Variable> parameters(sizeof...(arguments));
    for (const Variable& parameter : parameters)
      detail::Require(CcuFuncDefineInArg(function, parameter.handle));
    kFunction.RunBody(parameters.data());
    detail::Require(CcuFuncBlockEnd(function));
  }
  const std::vector<CcuVariableHandle> handles = {arguments.handle...};
  return CcuFuncCall(function, handles.data(), sizeof...(arguments));
}

}  // namespace ccu
}  // namespace AscendC
