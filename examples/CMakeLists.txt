# runnel_add_example(NAME SOURCE DEVICES id...)
#
# Builds bin/example-NAME. An example checks its own result, so it is a test on each of DEVICES.
function(runnel_add_example name source)
  cmake_parse_arguments(PARSE_ARGV 2 example "" "" DEVICES)
  set(target example-${name})
  add_executable(${target})
  runnel_kernel_sources(${target} ${source})
  runnel_target_defaults(${target})
  target_link_libraries(${target} PRIVATE Runnel::runnel)
  foreach(device IN LISTS example_DEVICES)
    add_test(NAME example.${name}.${device} COMMAND ${target})
    set_tests_properties(example.${name}.${device} PROPERTIES ENVIRONMENT RUNNEL_DEVICE=${device}
                                                              TIMEOUT 600)
    if(device STREQUAL "cuda")
      set_tests_properties(example.${name}.cuda PROPERTIES SKIP_REGULAR_EXPRESSION "RUNNEL_DEVICE")
    endif()
  endforeach()
endfunction()

runnel_add_example(circuit circuit.cpp DEVICES host emulated cuda)
runnel_add_example(particles particles.cpp DEVICES host emulated cuda)

# The README's program, as it stands there.
set(readme ${PROJECT_SOURCE_DIR}/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${readme})
file(READ ${readme} readme_text)
string(REGEX MATCH "```cpp\n([^`]+)```" readme_block "${readme_text}")
file(CONFIGURE OUTPUT readme.cpp CONTENT "@CMAKE_MATCH_1@" @ONLY)
runnel_add_example(readme ${CMAKE_CURRENT_BINARY_DIR}/readme.cpp DEVICES host emulated auto)
set_tests_properties(example.readme.host example.readme.emulated example.readme.auto
                     PROPERTIES PASS_REGULAR_EXPRESSION "^2e-06\n$")

add_subdirectory(hydro)
add_subdirectory(managed_array)

add_library(launch-counter MODULE launch_counter.cpp)
runnel_target_defaults(launch-counter)
target_link_libraries(launch-counter PRIVATE Runnel::runnel)
