// System headers that most files include. tools/lint and tests/package/run compile them once.
#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#ifdef HCCLSIM_LINT_TESTS
#include <gmock/gmock.h>
#endif
