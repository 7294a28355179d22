#pragma once

namespace hcclsim::cli {

// Asks for huge pages under the start of the heap. A job's many small tables would otherwise fault
// in page by page, which costs more than filling them. Only a hint: it may do nothing.
void PreferHugePagesForHeap();

}  // namespace hcclsim::cli
