# A custom AllGather for the AI CPU, laid out as CANN projects are. docs/operators.md walks through
# it.
#
#   hcclsim prefix cann && . cann/set_env.sh
#   cmake -S tutorial -B build -DKERNEL=fixed && cmake --build build --target install
cmake_minimum_required(VERSION 3.16)
project(tutorial LANGUAGES CXX)

set(ASCEND_CANN_PACKAGE_PATH "$ENV{ASCEND_HOME_PATH}" CACHE PATH "Where CANN is installed")
set(KERNEL fixed CACHE STRING "The kernel to build: first, fixed or parallel")
set(CANN "${ASCEND_CANN_PACKAGE_PATH}")
if(NOT EXISTS "${CANN}/include/hccl")
  message(FATAL_ERROR "Source CANN's set_env.sh, or set ASCEND_CANN_PACKAGE_PATH")
endif()
set(OPTIONS -std=c++17 -g -Wall -Werror -D_GLIBCXX_USE_CXX11_ABI=0)

# The host's half replaces HcclAllGather.
add_library(hccl SHARED host.cc)
target_compile_options(hccl PRIVATE ${OPTIONS})
target_include_directories(hccl PRIVATE "${CANN}/include")
target_link_directories(hccl PRIVATE "${CANN}/lib64")
target_link_libraries(hccl PRIVATE hcomm ascendcl)

# The device's half has a compiler of its own.
add_custom_target(kernel ALL
  COMMAND "${CANN}/toolkit/toolchain/hcc/bin/aarch64-target-linux-gnu-g++" ${OPTIONS} -shared -fPIC
          "-I${CANN}/include" "${CMAKE_CURRENT_SOURCE_DIR}/kernel_${KERNEL}.cc"
          "-L${CANN}/devlib/device" -lccl_kernel -o libtutorial_kernel.so
  VERBATIM)

install(FILES tutorial_kernel.json DESTINATION "${CANN}/opp/vendors/cust/aicpu/config")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/libtutorial_kernel.so"
        DESTINATION "${CANN}/opp/vendors/cust/aicpu/kernel")
