cmake_minimum_required(VERSION 3.25...4.1)
project(Runnel VERSION 0.2.0 LANGUAGES CXX DESCRIPTION "A task runtime for CPUs and GPUs")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(RunnelTargets)
include(RunnelOptions)
include(RunnelPartitioners)

add_subdirectory(src)
include(RunnelInstall)
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  add_subdirectory(apps/runnel)
endif()
if(RUNNEL_PYTHON)
  add_subdirectory(python)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  # Lets Open MPI run in a container, on more ranks than cores. Other MPIs ignore these.
  set(launcher_settings OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
      OMPI_MCA_odls_base_sigkill_timeout=0)
  find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
  include_directories(SYSTEM ${RANDOM123_INCLUDE_DIR})
  add_subdirectory(tests)
  add_subdirectory(examples)
  if(NOT RUNNEL_SANITIZE)
    add_subdirectory(bench)
  endif()
endif()
