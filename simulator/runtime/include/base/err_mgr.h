/* There is no error manager. HCCL logs each error that it would report to one. */
#pragma once

#define REPORT_PREDEFINED_ERR_MSG(code, keys, values) ((void)(code), (void)(keys), (void)(values))
