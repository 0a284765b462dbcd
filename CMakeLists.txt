cmake_minimum_required(VERSION 3.25...4.1)
project(Runnel VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A task runtime for CPUs and NVIDIA GPUs")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(RunnelOptions)
include(RunnelTargets)

add_subdirectory(src)
include(RunnelInstall)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(apps/runnel)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
