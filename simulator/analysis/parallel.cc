#include "simulator/analysis/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace hcclsim {

absl::Status ParallelFor(size_t count, const std::function<absl::Status(size_t)>& job) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  std::vector<absl::Status> results(count);
  const auto work = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) {
        results[index] = job(index);
        if (!results[index].ok()) next = count;
      }
    } catch (...) {
      next = count;
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min<size_t>(count, std::thread::hardware_concurrency())) {
      helpers.emplace_back(work);
    }
    work();
  }
  if (failure) std::rethrow_exception(failure);
  for (const absl::Status& result : results) HCCLSIM_RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

}  // namespace hcclsim
