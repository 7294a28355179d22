// CANN's log, and the reports that HCCL makes to its profiler. `exec --profile` needs none of those
// reports, so each is accepted and changes nothing.
#include <base/dlog_pub.h>
#include <hccl/hccl_diag.h>
#include <hccl/hcomm_diag.h>

#include <array>
#include <chrono>

#include "simulator/runtime/client/link.h"

using namespace hcclsim::client;

namespace {

struct LogSettings {
  int32_t level = DLOG_ERROR;
  bool run_log = false;
};

LogSettings Settings() {
  static const LogSettings settings = [] {
    const std::string level = Variable("ASCEND_GLOBAL_LOG_LEVEL");
    const bool given = level.size() == 1 && level[0] >= '0' && level[0] <= '0' + DLOG_NULL;
    if (!given && !level.empty()) {
      Refuse("ASCEND_GLOBAL_LOG_LEVEL", Outcome::kBadArgument, "it is " + level + "; use 0 to 4");
    }
    return LogSettings{given ? level[0] - '0' : DLOG_ERROR,
                       Variable("ASCEND_GLOBAL_EVENT_ENABLE") == "1"};
  }();
  return settings;
}

}  // namespace

int32_t dlog_getlevel(int32_t, int32_t* run_log) {
  if (run_log != nullptr) *run_log = Settings().run_log ? 1 : 0;
  return Settings().level;
}

void DlogRecord(int32_t module, int32_t level, const char* format, ...) {
  constexpr std::array kLevels = {"DEBUG", "INFO", "WARNING", "ERROR"};
  const bool wanted =
      level >= Settings().level || ((module & RUN_LOG_MASK) != 0 && Settings().run_log);
  if (!wanted || format == nullptr || level < DLOG_DEBUG || level > DLOG_ERROR) return;
  std::array<char, 1024> text = {};  // CANN cuts a line here too
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  fprintf(stderr, "[%s] %s\n", kLevels[static_cast<size_t>(level)], text.data());
}

uint64_t HcommGetProfilingSysCycleTime() {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<uint64_t>(now.count());
}

HcclResult HcclDfxRegOpInfoByCommId(char* comm_name, void* info) {
  return comm_name == nullptr || info == nullptr ? NullArgument(__func__).hccl() : HCCL_SUCCESS;
}

HcclResult HcclProfilingReportOp(HcclComm, uint64_t) { return HCCL_SUCCESS; }
HcclResult HcclReportAicpuKernel(HcclComm, uint64_t, char*) { return HCCL_SUCCESS; }
HcclResult HcommProfilingReportDeviceOp(const char*) { return HCCL_SUCCESS; }
HcclResult HcommProfilingReportKernelStartTask(uint64_t, const char*) { return HCCL_SUCCESS; }
HcclResult HcommProfilingReportKernelEndTask(uint64_t, const char*) { return HCCL_SUCCESS; }

// HCCL declares these itself, for Scatter on A2 and A3. Several take a struct of its own by value.
// None reads an argument, and the caller removes them all, so none is named here.
extern "C" {
HcclResult HcommProfilingInit() { return HCCL_SUCCESS; }
HcclResult HcommProfilingEnd() { return HCCL_SUCCESS; }
HcclResult HcommProfilingRegThread() { return HCCL_SUCCESS; }
HcclResult HcommProfilingUnRegThread() { return HCCL_SUCCESS; }
HcclResult HcommProfilingReportKernel() { return HCCL_SUCCESS; }
HcclResult HcommProfilingReportOp() { return HCCL_SUCCESS; }
HcclResult HcommProfilingReportMainStreamAndFirstTask() { return HCCL_SUCCESS; }
HcclResult HcommProfilingReportMainStreamAndLastTask() { return HCCL_SUCCESS; }
HcclResult HcommProfilingReportDeviceHcclOpInfo() { return HCCL_SUCCESS; }
}
