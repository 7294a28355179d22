// libhccl.so: the 14 operators and nothing else, so that a program's own library can take its
// place.
#include <hccl/hccl.h>
#include <hccl/hccl_inner.h>

#define FORWARD(name, ...) name##Inner(__VA_ARGS__)
#include "simulator/runtime/operators.inc"
