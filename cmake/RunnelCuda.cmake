# Looks for nvcc and its toolkit, and sets RUNNEL_HAS_CUDA and RUNNEL_HAS_CUDA_BACKEND.

# Machine code for each family of GPUs from Turing on that this nvcc knows; it also runs on the later
# members of its family. A driver may be too old to compile PTX, so that is only for newer GPUs.
function(runnel_common_architectures result)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  set(chosen)
  foreach(architecture 75 80 90 100 120)
    if(known MATCHES "sm_${architecture}\n")
      list(APPEND chosen ${architecture}-real)
      set(newest ${architecture})
    endif()
  endforeach()
  set(${result} ${chosen} ${newest}-virtual PARENT_SCOPE)
endfunction()

set(oldest_cuda 12.4)
if(RUNNEL_CUDA AND NOT RUNNEL_BACKEND_ONLY)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      runnel_common_architectures(architectures)
      set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures")
    endif()
    enable_language(CUDA)
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL ${oldest_cuda})
      find_package(CUDAToolkit REQUIRED)
      set(RUNNEL_HAS_CUDA ON)
      set(RUNNEL_KERNEL_LANGUAGE CUDA)
    else()
      message(WARNING "Runnel needs CUDA ${oldest_cuda} or later for GPUs, but "
                      "${CMAKE_CUDA_COMPILER} is ${CMAKE_CUDA_COMPILER_VERSION}.")
    endif()
  endif()
  if(NOT RUNNEL_HAS_CUDA AND NOT RUNNEL_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "RUNNEL_CUDA is on, but there is no nvcc ${oldest_cuda} or later. "
                        "Put it on PATH, or set CMAKE_CUDA_COMPILER.")
  endif()
endif()

# The backend is plain C++, and needs only the toolkit's headers.
set(RUNNEL_HAS_CUDA_BACKEND ${RUNNEL_HAS_CUDA})
if(RUNNEL_BACKEND_ONLY)
  find_package(CUDAToolkit ${oldest_cuda} QUIET)
  set(RUNNEL_HAS_CUDA_BACKEND ${CUDAToolkit_FOUND})
endif()
