// Loops that the hardware runs in many copies at once.
#pragma once

#include <memory>

#include "ccu_func.hpp"

namespace AscendC {
namespace ccu {

// Traces its body and runs nothing. It keeps a pointer to a variable that it is given.
class Loop {
 public:
  Loop(Variable& config, const Func& body)
      : Loop(body, [&config](CcuLoopGroup group, CcuLoop loop) {
          return CcuLoopGroupAddLoopFromVar(group, loop, config.handle);
        }) {}
  Loop(const CcuLoopConfig& config, const Func& body)
      : Loop(body, [config](CcuLoopGroup group, CcuLoop loop) {
          return CcuLoopGroupAddLoop(group, loop, &config);
        }) {}
  Loop(const CcuLoopCfg& config, const Func& body)
      : Loop(CcuLoopConfig{config.addrOffset, config.iterNum}, body) {}
  // Not on the 950.
  Loop(Variable& iterations, Variable& step, const Func& body)
      : Loop(body, [&iterations, &step](CcuLoopGroup group, CcuLoop loop) {
          return CcuLoopGroupAddLoopFromVarV2(group, loop, iterations.handle, step.handle, 0);
        }) {}

 private:
  friend class LoopGroup;
  using Joiner = std::function<CcuResult(CcuLoopGroup, CcuLoop)>;

  Loop(const Func& body, Joiner join) : join_(std::move(join)) {
    detail::Require(body.NumIn() == 0 ? CCU_SUCCESS : CCU_E_PARA,
                    "a loop whose body has parameters");
    detail::Require(CcuLoopCreate(&handle_));
    detail::Require(_CcuLoopBodyEnter(handle_));
    body.RunBody(nullptr);
    detail::Require(_CcuLoopBodyExit(handle_));
  }

  Joiner join_;
  CcuLoop handle_ = 0;
};

// Runs `loops` at this point of the kernel, in at most `engines` copies in all.
class LoopGroup {
 public:
  LoopGroup(Variable& parallel, Variable& offsets, uint32_t engines,
            const std::vector<Loop>& loops) {
    Add(CcuLoopGroupCreateFromVar(&handle_, engines, parallel.handle, offsets.handle), loops);
  }
  LoopGroup(const CcuLoopGroupConfig& config, uint32_t engines, const std::vector<Loop>& loops) {
    Add(CcuLoopGroupCreate(&handle_, engines, &config), loops);
  }
  LoopGroup(const CcuLoopGroupCfg& config, uint32_t engines, const std::vector<Loop>& loops) {
    Add(CcuLoopGroupCreateCfg(&handle_, engines, &config), loops);
  }
  // Not on the 950.
  LoopGroup(Variable& parallel, Variable& offsets, Variable& variable_step, uint32_t engines,
            const std::vector<Loop>& loops) {
    Add(CcuLoopGroupCreateFromVarV2(&handle_, engines, parallel.handle, offsets.handle,
                                    variable_step.handle),
        loops);
  }

 private:
  void Add(CcuResult created, const std::vector<Loop>& loops) const {
    detail::Require(created);
    for (const Loop& loop : loops) detail::Require(loop.join_(handle_, loop.handle_));
  }

  CcuLoopGroup handle_ = 0;
};

}  // namespace ccu
}  // namespace AscendC
