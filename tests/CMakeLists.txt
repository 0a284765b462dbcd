find_package(GTest REQUIRED)

# Assertions take far longer to optimise than to run. The GPU's code is optimised in any case.
string(REPLACE -O3 -O1 CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")

add_library(runnel_test_main OBJECT support/main.cpp)
runnel_target_defaults(runnel_test_main)
target_compile_features(runnel_test_main PUBLIC cxx_std_20)
target_include_directories(runnel_test_main PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(runnel_test_main PUBLIC GTest::gtest)

# Lets Open MPI run in a container, and with more ranks than cores. Other MPIs ignore these.
set(launcher_settings OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_odls_base_sigkill_timeout=0)

# runnel_add_test(NAME [INTERNAL] [DEVICES id...] [SOURCES file...] [KERNEL_SOURCES file...])
#
# Builds bin/test-NAME and runs it once for each of DEVICES as RUNNEL_DEVICE, or just once if there
# are none. An INTERNAL test sees the library's private headers and symbols.
function(runnel_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test INTERNAL "" "DEVICES;SOURCES;KERNEL_SOURCES")
  set(target test-${name})
  add_executable(${target} ${test_SOURCES})
  runnel_target_defaults(${target})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  if(test_KERNEL_SOURCES)
    runnel_kernel_sources(${target} ${test_KERNEL_SOURCES})
  endif()
  if(test_INTERNAL)
    target_link_libraries(${target} PRIVATE runnel_test_main runnel_objects)
  else()
    target_link_libraries(${target} PRIVATE runnel_test_main Runnel::runnel)
  endif()
  if(NOT test_DEVICES)
    add_test(NAME ${name} COMMAND ${target})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  endif()
  foreach(device IN LISTS test_DEVICES)
    add_test(NAME ${name}.${device} COMMAND ${target})
    set_tests_properties(${name}.${device} PROPERTIES ENVIRONMENT RUNNEL_DEVICE=${device}
                                                      SKIP_RETURN_CODE 77 TIMEOUT 600)
    if(device STREQUAL "cuda")
      set_tests_properties(${name}.cuda PROPERTIES RUN_SERIAL ON)  # Some need the GPU to themselves.
    endif()
  endforeach()
endfunction()

add_subdirectory(array)
add_subdirectory(plugin)
add_subdirectory(partition)
add_subdirectory(backend)
add_subdirectory(cuda)
add_subdirectory(driver)
add_subdirectory(faults)
add_subdirectory(runtime)
add_subdirectory(command)
add_subdirectory(fuzz)
add_subdirectory(halo)
add_subdirectory(layers)
add_subdirectory(foreign)
add_subdirectory(profile)
if(RUNNEL_HAS_MPI)
  add_subdirectory(mpi)
endif()
