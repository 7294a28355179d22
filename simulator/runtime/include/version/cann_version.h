/* The release of CANN that these headers follow: major * 10^7 + minor * 10^5 + patch * 10^3. */
#pragma once

#define CANN_VERSION_NUM 90200000
