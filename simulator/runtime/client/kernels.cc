// AI CPU kernels. They only queue tasks, so each runs on the host, within its launch.
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <map>
#include <mutex>

#include "simulator/runtime/client/call_site.h"
#include "simulator/runtime/client/crashes.h"
#include "simulator/runtime/client/link.h"

using namespace hcclsim::client;

namespace {

using Kernel = unsigned int (*)(void*);

struct Binary {
  std::array<std::string, 2>
      folders;  // of the description as it was named, and with links followed
  std::map<std::string, std::pair<std::string, std::string>>
      kernels;  // library and function, by name
};

// No call frees a set of arguments, so each thread goes round a ring of them.
std::vector<char>& NewArguments() {
  thread_local std::array<std::vector<char>, 256> ring;
  thread_local size_t made = 0;
  return ring[made++ % ring.size()];
}

// Beside the description, where CANN installs kernels, or on the loader's own path.
void* OpenLibrary(const std::array<std::string, 2>& folders, const std::string& name) {
  // On a device a kernel shares no symbol with the host's code, which may hold other functions of
  // the same names. The sanitizers do not allow this binding.
  const bool sanitized = dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != nullptr;
  const int flags = RTLD_LAZY | (sanitized ? 0 : RTLD_DEEPBIND);
  for (const std::string& folder : folders) {
    for (const char* between : {"/", "/../kernel/"}) {
      const std::string path = std::string(folder).append(between).append(name);
      if (access(path.c_str(), F_OK) == 0) return dlopen(path.c_str(), flags);
    }
  }
  return dlopen(name.c_str(), flags);
}

}  // namespace

aclError aclrtBinaryLoadFromFile(const char* json_path, aclrtBinaryLoadOptions*,
                                 aclrtBinHandle* binary) {
  static std::mutex mutex;
  static auto* const loaded = new std::map<std::string, Binary>;
  if (json_path == nullptr || binary == nullptr) return NullArgument(__func__).acl();
  const std::string path = RealPath(json_path);
  if (!path.ends_with(".json")) {
    return Refuse(__func__, Outcome::kNotSupported,
                  "device binaries are not supported, only the JSON description of AI CPU kernels")
        .acl();
  }
  Reply reply = Ask(__func__, Verb::kReadKernelFile, Message().PutText(path));
  if (!reply.ok()) return ACL_ERROR_INVALID_FILE;
  const std::string named = json_path;
  const std::string folder = RealPath((named.substr(0, named.rfind('/') + 1) + ".").c_str());
  Binary described{{folder, path.substr(0, path.rfind('/'))}};
  while (reply.message.has_text()) {
    auto& [library, function] = described.kernels[reply.message.TakeText()];
    library = reply.message.TakeText();
    function = reply.message.TakeText();
  }
  const std::lock_guard lock(mutex);
  *binary = &loaded->try_emplace(folder + ":" + path, std::move(described)).first->second;
  return ACL_SUCCESS;
}

aclError aclrtBinaryUnLoad(aclrtBinHandle binary) {
  return binary == nullptr ? NullArgument(__func__).acl() : ACL_SUCCESS;
}

aclError aclrtBinaryGetFunction(aclrtBinHandle binary, const char* name,
                                aclrtFuncHandle* function) {
  if (binary == nullptr || name == nullptr || function == nullptr) {
    return NullArgument(__func__).acl();
  }
  const auto& [folders, kernels] = *static_cast<const Binary*>(binary);
  const auto kernel = kernels.find(name);
  if (kernel == kernels.end()) {
    return Refuse(__func__, Outcome::kBadArgument,
                  std::string("the description has no kernel ") + name)
        .acl();
  }
  void* library = OpenLibrary(folders, kernel->second.first);
  *function = library == nullptr ? nullptr : dlsym(library, kernel->second.second.c_str());
  if (*function != nullptr) return ACL_SUCCESS;
  const char* reason = dlerror();
  Refuse(__func__, Outcome::kBadArgument,
         std::string(reason != nullptr ? reason : name) +
             "; build the kernel for this host, and put it in " + folders[0] +
             " or on LD_LIBRARY_PATH");
  return ACL_ERROR_INVALID_FILE;
}

aclError aclrtKernelArgsInit(aclrtFuncHandle function, aclrtArgsHandle* arguments) {
  if (function == nullptr || arguments == nullptr) return NullArgument(__func__).acl();
  *arguments = &(NewArguments() = {});
  return ACL_SUCCESS;
}

aclError aclrtKernelArgsAppend(aclrtArgsHandle arguments, void* value, size_t bytes,
                               aclrtParamHandle* parameter) {
  if (arguments == nullptr || value == nullptr || parameter == nullptr) {
    return NullArgument(__func__).acl();
  }
  auto& held = *static_cast<std::vector<char>*>(arguments);
  held.insert(held.end(), static_cast<char*>(value), static_cast<char*>(value) + bytes);
  *parameter = arguments;
  return ACL_SUCCESS;
}

aclError aclrtKernelArgsFinalize(aclrtArgsHandle arguments) {
  return arguments == nullptr ? NullArgument(__func__).acl() : ACL_SUCCESS;
}

aclError aclrtLaunchKernelWithConfig(aclrtFuncHandle function, uint32_t blocks, aclrtStream stream,
                                     aclrtLaunchKernelCfg*, aclrtArgsHandle arguments, void*) {
  if (function == nullptr || arguments == nullptr) return NullArgument(__func__).acl();
  if (blocks != 1) {
    return Refuse(__func__, Outcome::kNotSupported,
                  "a kernel of more than one block is not supported")
        .acl();
  }
  if (const Reply reply = Ask(__func__, Verb::kBeginKernel, {NumberOf(stream)}); !reply.ok()) {
    return reply.acl();
  }
  std::vector<char> copy = *static_cast<std::vector<char>*>(arguments);
  HideHostMemory(copy);
  CurrentThread().in_kernel = true;
  const unsigned int result = CallKernel(reinterpret_cast<Kernel>(function), copy.data());
  CurrentThread().in_kernel = false;
  return Ask(__func__, Verb::kEndKernel, {result}).ok() ? ACL_SUCCESS
                                                        : ACL_ERROR_RT_AICPU_EXCEPTION;
}
