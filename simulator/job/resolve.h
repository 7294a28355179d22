// Turns the parts of a request into the library's own types. Private to this package.
#pragma once

#include <span>

#include "simulator/job/request.h"

namespace hcclsim::job::internal {

std::string FieldName(const Context& context, std::string_view field);
void Warn(const Context& context, std::string_view warning);
void WarnOfFile(const Context& context, const std::string& name,
                std::span<const std::string> warnings);
void StartPhase(const Context& context, const char* phase, uint64_t total = 0);

// The fields that are set, by the names that messages use.
using Fields = std::vector<std::string_view>;
Fields FieldsOf(const ClusterRequest& request);
Fields FieldsOf(const OperatorRequest& request);
Fields FieldsOf(const SizeRequest& request);
Fields FieldsOf(const BuildRequest& request);

// The first field of `groups` that is not `allowed` is an error, with `why`.
absl::Status Refuse(const Context& context, std::initializer_list<Fields> groups,
                    std::string_view why, const Fields& allowed = {});

absl::StatusOr<std::string> TextOf(File file, const Context& context);

absl::StatusOr<Cluster> WithFaults(const ClusterRequest& request, Cluster cluster);
// A file says how many ranks it has, so the default is "ideal", which needs no number here.
absl::StatusOr<Cluster> ClusterForFile(ClusterRequest request, Rank ranks, const Context& context);

absl::StatusOr<Collective> UnsizedCollectiveOf(const OperatorRequest& request,
                                               const Context& context);
absl::StatusOr<Collective> CollectiveOf(const OperatorRequest& request, const SizeRequest& size,
                                        Rank ranks, const Context& context);
BuildOptions OptionsOf(const BuildRequest& request, const Context& context);

}  // namespace hcclsim::job::internal
