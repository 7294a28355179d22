#include "simulator/cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

namespace hcclsim::cli {

void PreferHugePagesForHeap() {
  constexpr uintptr_t kHugePage = 2 << 20;
  constexpr int kReserved = 30 << 20;  // glibc's heap serves no request above 32 MiB
  if (mallopt(M_MMAP_THRESHOLD, kReserved + 1024) == 0) return;
  mallopt(M_TRIM_THRESHOLD, 2 * kReserved);
  // Growing the heap once and giving it back leaves it mapped and untouched.
  char* volatile reserved = static_cast<char*>(std::malloc(kReserved));
  if (reserved == nullptr) return;
  const uintptr_t lead = -reinterpret_cast<uintptr_t>(reserved) % kHugePage;
  madvise(reserved + lead, kReserved - kHugePage, MADV_HUGEPAGE);
  // What lies before the first huge page is kept, so that the next request falls on it.
  [[maybe_unused]] static void* const volatile skipped = std::realloc(reserved, lead + 1);
  mallopt(M_MMAP_THRESHOLD, kHugePage);
}

}  // namespace hcclsim::cli
