// The files that every page holds. The build defines them.
#pragma once

#include <string_view>

namespace hcclsim::report {

extern const std::string_view kStyle;
extern const std::string_view kScript;
extern const std::string_view kChartJs;

}  // namespace hcclsim::report
