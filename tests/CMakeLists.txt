find_package(GTest REQUIRED)

add_library(runnel_test_main OBJECT support/main.cpp)
runnel_target_defaults(runnel_test_main)
target_compile_features(runnel_test_main PUBLIC cxx_std_20)
target_include_directories(runnel_test_main PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(runnel_test_main PUBLIC GTest::gtest)

# runnel_add_test(NAME [INTERNAL] [DEVICES id...] [SOURCES file...] [KERNEL_SOURCES file...])
#
# Builds bin/test-NAME and runs it once for each of DEVICES as RUNNEL_DEVICE, or just once if there
# are none. An INTERNAL test sees the library's private headers and symbols.
function(runnel_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test INTERNAL "" "DEVICES;SOURCES;KERNEL_SOURCES")
  set(target test-${name})
  add_executable(${target} ${test_SOURCES})
  runnel_target_defaults(${target})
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
  endforeach()
endfunction()

add_subdirectory(partition)
add_subdirectory(backend)
add_subdirectory(cuda)
add_subdirectory(runtime)

add_subdirectory(command)
add_subdirectory(halo)
add_subdirectory(layers)
