/* The topology of a communicator. Layer 0 is the server, and the last layer holds every rank.
   An array stays valid until the same query is next made on the communicator. */
#pragma once

#include "hccl/hccl_res.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  COMM_TOPO_RESERVED = -1,
  COMM_TOPO_CLOS = 0,
  COMM_TOPO_1DMESH = 1,
  COMM_TOPO_910_93 = 2,
  COMM_TOPO_310P = 3,
  COMM_TOPO_A2AXSERVER = 4,
  COMM_TOPO_CUSTOM = 5,
} CommTopo;

typedef enum {
  ENDPOINT_ATTR_INVALID = -1,
  ENDPOINT_ATTR_BW_COEFF = 0, /* its rate, in links of the server's mesh */
  ENDPOINT_ATTR_DIE_ID = 1,
  ENDPOINT_ATTR_LOCATION = 2, /* an EndpointLocType */
} EndpointAttr;
typedef uint32_t EndpointAttrBwCoeff;
typedef uint32_t EndpointAttrDieId;
typedef uint32_t EndpointAttrLocation;

typedef enum {
  HCCL_HETEROG_MODE_INVALID = -1,
  HCCL_HETEROG_MODE_HOMOGENEOUS = 0,
  HCCL_HETEROG_MODE_MIX_A2_A3 = 1,
} HcclHeterogMode;

typedef struct {
  CommAbiHeader header;
  EndpointDesc srcEndpointDesc;
  EndpointDesc dstEndpointDesc;
  struct {
    CommProtocol linkProtocol;
    uint8_t hop;
    uint8_t reserved[123];
  } linkAttr;
} CommLink;

HcclResult HcclRankGraphGetLayers(HcclComm comm, uint32_t** layers, uint32_t* count);
HcclResult HcclRankGraphGetRanksByLayer(HcclComm comm, uint32_t layer, uint32_t** ranks,
                                        uint32_t* count);
HcclResult HcclRankGraphGetInstSizeListByLayer(HcclComm comm, uint32_t layer, uint32_t** sizes,
                                               uint32_t* count);
HcclResult HcclRankGraphGetLinks(HcclComm comm, uint32_t layer, uint32_t src, uint32_t dst,
                                 CommLink** links, uint32_t* count);

HcclResult HcclRankGraphGetRankSizeByLayer(HcclComm comm, uint32_t layer, uint32_t* count);
HcclResult HcclRankGraphGetTopoTypeByLayer(HcclComm comm, uint32_t layer, CommTopo* type);
HcclResult HcclGetHeterogMode(HcclComm comm, HcclHeterogMode* mode);

/* On each layer a rank belongs to one instance, and has one endpoint, on its device. */
HcclResult HcclRankGraphGetTopoInstsByLayer(HcclComm comm, uint32_t layer, uint32_t** instances,
                                            uint32_t* count);
HcclResult HcclRankGraphGetTopoType(HcclComm comm, uint32_t layer, uint32_t instance,
                                    CommTopo* type);
HcclResult HcclRankGraphGetRanksByTopoInst(HcclComm comm, uint32_t layer, uint32_t instance,
                                           uint32_t** ranks, uint32_t* count);
HcclResult HcclRankGraphGetEndpointNum(HcclComm comm, uint32_t layer, uint32_t instance,
                                       uint32_t* count);
/* `count` gives the room in `endpoints`, and gets the number written. */
HcclResult HcclRankGraphGetEndpointDesc(HcclComm comm, uint32_t layer, uint32_t instance,
                                        uint32_t* count, EndpointDesc* endpoints);
HcclResult HcclRankGraphGetEndpointInfo(HcclComm comm, uint32_t rank, const EndpointDesc* endpoint,
                                        EndpointAttr attribute, uint32_t bytes, void* info);

#ifdef __cplusplus
}
#endif
