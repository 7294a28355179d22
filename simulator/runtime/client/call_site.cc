#include "simulator/runtime/client/call_site.h"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include "simulator/runtime/client/link.h"

namespace hcclsim::client {
namespace {

const link_map* ModuleAt(const void* address) {
  Dl_info symbol{};
  void* module = nullptr;
  return dladdr1(address, &symbol, &module, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(module)
                                                                  : nullptr;
}

_Unwind_Reason_Code AddFrame(_Unwind_Context* frame, void* frames) {
  constexpr size_t kMostFrames = 32;
  auto& stack = *static_cast<std::vector<uintptr_t>*>(frames);
  if (stack.size() == kMostFrames ||
      _Unwind_GetRegionStart(frame) == reinterpret_cast<uintptr_t>(&CallKernel)) {
    return _URC_END_OF_STACK;
  }
  // A return address may belong to the line after the call. The address of a fault is exact.
  int exact = 0;
  const uintptr_t address = _Unwind_GetIPInfo(frame, &exact);
  stack.push_back(exact != 0 ? address : address - 1);
  return _URC_NO_REASON;
}

}  // namespace

std::vector<uintptr_t> CallStack() {
  std::vector<uintptr_t> stack;
  _Unwind_Backtrace(AddFrame, &stack);
  return stack;
}

Message DescribeSite(std::string_view callee, const std::vector<uintptr_t>& stack) {
  const link_map* own = ModuleAt(reinterpret_cast<void*>(&CallKernel));
  Message site;
  site.PutText(std::string(callee));
  for (const uintptr_t address : stack) {
    const link_map* module = ModuleAt(HandleOf(address));
    if (module == nullptr || module == own) continue;
    site.PutText(RealPath(*module->l_name != 0 ? module->l_name : "/proc/self/exe"))
        .Put(address - module->l_addr);
  }
  return site;
}

// The result passes through memory, so that this frame stays on the stack.
[[gnu::noinline]] unsigned int CallKernel(unsigned int (*kernel)(void*), void* argument) {
  const volatile unsigned int result = kernel(argument);
  return result;
}

}  // namespace hcclsim::client
