/* ACL on the simulator. docs/runtime.md says what each call does here. */
#pragma once

#include "acl/acl_rt.h"

#ifdef __cplusplus
extern "C" {
#endif

aclError aclInit(const char* config_path);
aclError aclFinalize(void);
/* Of "hcomm", "hccl" or "runtime": CANN_VERSION_NUM. */
aclError aclsysGetVersionNum(char* package, int32_t* version);

#ifdef __cplusplus
}
#endif
