# Finds HIP's headers and its compiler, and sets RUNNEL_HAS_HIP.

if(RUNNEL_CUDA AND NOT RUNNEL_CUDA STREQUAL "AUTO")
  message(FATAL_ERROR "A build has CUDA or HIP. Turn off RUNNEL_CUDA or RUNNEL_HIP.")
endif()
if(RUNNEL_PYTHON)
  message(FATAL_ERROR "The Python package has no HIP. Turn off RUNNEL_PYTHON or RUNNEL_HIP.")
endif()

if(RUNNEL_HIP_ON_CUDA)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)  # As under HIP, all kernels are known to one runtime.
  enable_language(CUDA)
  set(RUNNEL_KERNEL_LANGUAGE CUDA)
elseif(NOT RUNNEL_BACKEND_ONLY)
  enable_language(HIP)
  set(RUNNEL_KERNEL_LANGUAGE HIP)
endif()

find_path(RUNNEL_HIP_INCLUDE_DIR hip/hip_version.h REQUIRED
          HINTS ${CMAKE_HIP_COMPILER_ROCM_ROOT} ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES include)
file(STRINGS ${RUNNEL_HIP_INCLUDE_DIR}/hip/hip_version.h lines REGEX "HIP_VERSION_M[A-Z]+OR +[0-9]")
string(REGEX REPLACE "^[^0-9]*([0-9]+)[^0-9]+([0-9]+).*" "\\1.\\2" hip_version "${lines}")
string(REGEX MATCH "^[0-9]+" RUNNEL_HIP_MAJOR ${hip_version})
if(hip_version VERSION_LESS 6.3)
  message(FATAL_ERROR "Runnel needs HIP 6.3 or later, but ${RUNNEL_HIP_INCLUDE_DIR} has ${hip_version}.")
endif()
if(RUNNEL_KERNEL_LANGUAGE STREQUAL "HIP" AND NOT EXISTS ${RUNNEL_HIP_INCLUDE_DIR}/hipcub)
  message(FATAL_ERROR "Runnel needs hipCUB, which ${RUNNEL_HIP_INCLUDE_DIR} lacks. Install it.")
endif()
set(RUNNEL_HAS_HIP ON)

# For plain C++ that calls the runtime.
add_library(runnel_hip_headers INTERFACE)
target_compile_definitions(runnel_hip_headers INTERFACE $<$<COMPILE_LANGUAGE:CXX>:__HIP_PLATFORM_AMD__>)
target_include_directories(runnel_hip_headers SYSTEM INTERFACE
                           $<$<COMPILE_LANGUAGE:CXX>:${RUNNEL_HIP_INCLUDE_DIR}>)

# For every file that includes Runnel's headers.
set(RUNNEL_USER_DEFINITIONS RUNNEL_HIP)
if(RUNNEL_HIP_ON_CUDA)
  set(mapping ${PROJECT_SOURCE_DIR}/tests/hip/on_cuda)
  set(headers ${PROJECT_BINARY_DIR}/hip_on_cuda)
  runnel_redirect_headers(${headers} ${mapping}/language.cuh hip/hip_runtime.h)
  runnel_redirect_headers(${headers}/hipcub ${mapping}/hipcub.cuh block/block_radix_sort.hpp
      block/block_scan.hpp device/device_radix_sort.hpp device/device_scan.hpp device/device_select.hpp)
  list(APPEND RUNNEL_USER_DEFINITIONS ihipStream_t=CUstream_st ihipEvent_t=CUevent_st
       $<$<COMPILE_LANGUAGE:CUDA>:__HIPCC__>)
  set(RUNNEL_USER_OPTIONS $<$<COMPILE_LANGUAGE:CUDA>:-I${headers}>)
  set(CMAKE_BUILD_RPATH "$ORIGIN/../lib")  # Where the library finds the mapped runtime.
endif()
