// Loads Highway's shared library when the data plane first needs it, and not at every start. Its
// constructor calibrates a timer, which takes longer than a small simulation does. These are the
// only two of its functions that the program calls; with them defined, the linker drops the
// library.
#include <dlfcn.h>
#include <hwy/targets.h>

namespace hwy {

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

int64_t SupportedTargets() {
  void* library = dlopen("libhwy.so.1", RTLD_NOW | RTLD_LOCAL);
  void* detect = library != nullptr ? dlsym(library, "_ZN3hwy16SupportedTargetsEv") : nullptr;
  return detect != nullptr ? reinterpret_cast<int64_t (*)()>(detect)() : HWY_ENABLED_BASELINE;
}

}  // namespace hwy
