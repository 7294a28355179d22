// libhcclsim_watch.so, which `exec` preloads. It stands between a program and whichever library
// gives it the 14 operators, so that each call is proved. Launchers and shells load it too, so it
// links with nothing of ours.
#include <dlfcn.h>
#include <hccl/hccl.h>

#include <tuple>

#include "simulator/runtime/watch_call.h"

namespace {

// Null unless `library` is loaded, and it or what it links with defines `name`.
void* FindIn(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* function = dlsym(handle, name);
  dlclose(handle);
  return function;
}

// A module that a program opens with RTLD_LOCAL keeps its libraries out of RTLD_NEXT's reach.
void* FindNext(const char* name, const void* caller) {
  if (void* next = dlsym(RTLD_NEXT, name)) return next;
  if (Dl_info module{}; dladdr(caller, &module) != 0) {
    if (void* own = FindIn(module.dli_fname, name);
        own != dlsym(RTLD_DEFAULT, name) && own != nullptr)
      return own;
  }
  return FindIn("libhccl.so", name);
}

template <typename... Arguments>
HcclResult Watch(const char* name, const char* inner_name, const void* caller,
                 Arguments... values) {
  constexpr const char* kRuntime = "libhcclsim_runtime.so";
  using Tuple = std::tuple<Arguments...>;
  const Tuple arguments(values...);
  const HcclsimWatchedCall call{[](void* function, const void* held) {
                                  return std::apply(
                                      reinterpret_cast<HcclResult (*)(Arguments...)>(function),
                                      *static_cast<const Tuple*>(held));
                                },
                                &arguments,
                                FindIn(kRuntime, inner_name),
                                FindNext(name, caller),
                                std::get<sizeof...(Arguments) - 2>(arguments),
                                std::get<sizeof...(Arguments) - 1>(arguments)};
  if (call.served_by == nullptr) {
    fprintf(stderr, "hcclsim: %s: no library of the program defines it; link with -lhccl\n", name);
    return HCCL_E_NOT_FOUND;
  }
  const auto watch =
      reinterpret_cast<decltype(&HcclsimWatchCall)>(FindIn(kRuntime, "HcclsimWatchCall"));
  return watch != nullptr ? watch(&call) : call.invoke(call.served_by, &arguments);
}

}  // namespace

#define FORWARD(name, ...) Watch(#name, #name "Inner", __builtin_return_address(0), __VA_ARGS__)
#include "simulator/runtime/operators.inc"
