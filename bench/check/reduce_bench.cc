// The data plane's reduces beside memcpy, on buffers far larger than any cache.
#include <cstring>
#include <ctime>
#include <functional>
#include <vector>

#include "simulator/data/reduce.h"

namespace {

constexpr size_t kBytes = size_t{256} << 20;

// GB/s of destination bytes, the best of five by processor time.
double Rate(const std::function<void()>& work) {
  double best = 0;
  for (int run = 0; run < 5; ++run) {
    const std::clock_t start = std::clock();
    work();
    best =
        std::max(best, kBytes / 1e9 * CLOCKS_PER_SEC / static_cast<double>(std::clock() - start));
  }
  return best;
}

}  // namespace

int main() {
  using namespace hcclsim;
  using enum DataType;
  const std::vector<std::byte> src(kBytes, std::byte{0x3C});
  std::vector<std::byte> dst(kBytes);
  const double copying = Rate([&] { std::memcpy(dst.data(), src.data(), kBytes); });
  fmt::print("{:<10} {:>6.2f} GB/s\n", "memcpy", copying);
  for (const DataType type : {kFp32, kFp16, kBfp16, kInt32, kInt8}) {
    dst = src;
    const double rate = Rate([&] {
      ReduceElements(type, ReduceOp::kSum, dst.data(), dst.data(), src.data(),
                     kBytes / SizeOf(type));
    });
    fmt::print("{:<10} {:>6.2f} GB/s, {:.2f} of memcpy\n", LowerNameOf(type) + " sum", rate,
               rate / copying);
  }
}
