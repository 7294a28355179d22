/* The topology of a communicator. Layer 0 is the server, and the last layer holds every rank.
   An array stays valid until the same query is next made on the communicator. */
#pragma once

#include "hccl/hccl_res.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  EndpointDesc srcEndpointDesc;
  EndpointDesc dstEndpointDesc;
  struct {
    CommProtocol linkProtocol;
  } linkAttr;
} CommLink;

HcclResult HcclRankGraphGetLayers(HcclComm comm, uint32_t** layers, uint32_t* count);
HcclResult HcclRankGraphGetRanksByLayer(HcclComm comm, uint32_t layer, uint32_t** ranks,
                                        uint32_t* count);
HcclResult HcclRankGraphGetInstSizeListByLayer(HcclComm comm, uint32_t layer, uint32_t** sizes,
                                               uint32_t* count);
HcclResult HcclRankGraphGetLinks(HcclComm comm, uint32_t layer, uint32_t src, uint32_t dst,
                                 CommLink** links, uint32_t* count);

#ifdef __cplusplus
}
#endif
