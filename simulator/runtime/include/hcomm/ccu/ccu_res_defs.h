/* What a die's CCU has. */
#pragma once

#include <stdint.h>

/* A table of counts for one die. */
typedef uint64_t HcommCcuResDescHandle;

typedef enum {
  HCOMM_CCU_RES_TYPE_INVALID = -1,
  HCOMM_CCU_RES_TYPE_LOOP,
  HCOMM_CCU_RES_TYPE_CCU_BUF,
  HCOMM_CCU_RES_TYPE_VARIABLE,
  HCOMM_CCU_RES_TYPE_ADDRESS,
  HCOMM_CCU_RES_TYPE_EVENT,
  HCOMM_CCU_RES_TYPE_CCU_THREAD, /* missions */
  HCOMM_CCU_RES_TYPE_INSTRUCTION
} HcommCcuResType;
