// The calls between HcclGroupStart and HcclGroupEnd, which run as one.
#pragma once

#include <hcclsim/call.h>

#include <functional>
#include <optional>

namespace hcclsim::client {

// Each gives the call's result if the open group keeps it for its end or refuses it, and nothing if
// it is to run now.
std::optional<HcclResult> OfferJoinToGroup(const char* caller, std::function<HcclResult()> join);
std::optional<HcclResult> OfferCallToGroup(const char* caller, const HcclsimCall& call,
                                           HcclComm comm, aclrtStream stream);

}  // namespace hcclsim::client
