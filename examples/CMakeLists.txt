# runnel_test_example(NAME DEVICE command...)
#
# Adds the test example.NAME.DEVICE, which runs the command with that RUNNEL_DEVICE.
function(runnel_test_example name device)
  set(test example.${name}.${device})
  # Behind a shell, an uncaught refusal of the device is a status, and so can count as a skip.
  add_test(NAME ${test} COMMAND sh -c "\"$@\" || exit" sh ${ARGN})
  set_tests_properties(${test} PROPERTIES TIMEOUT 600
                       ENVIRONMENT "RUNNEL_DEVICE=${device};${launcher_settings}")
  if(device STREQUAL RUNNEL_GPU)
    set_tests_properties(${test} PROPERTIES SKIP_REGULAR_EXPRESSION "RUNNEL_DEVICE")
  endif()
endfunction()

# runnel_add_example(NAME SOURCE [RANKS count] DEVICES id...)
#
# Builds bin/example-NAME. An example checks its own result, so it is a test on each of DEVICES.
function(runnel_add_example name source)
  cmake_parse_arguments(PARSE_ARGV 2 example "" RANKS DEVICES)
  set(target example-${name})
  add_executable(${target})
  runnel_kernel_sources(${target} ${source})
  runnel_target_defaults(${target})
  target_link_libraries(${target} PRIVATE Runnel::runnel)
  set(command $<TARGET_FILE:${target}>)
  if(example_RANKS)
    list(PREPEND command ${MPIEXEC_EXECUTABLE} ${MPIEXEC_PREFLAGS} ${MPIEXEC_NUMPROC_FLAG}
                         ${example_RANKS})
  endif()
  foreach(device IN LISTS example_DEVICES)
    runnel_test_example(${name} ${device} ${command})
  endforeach()
endfunction()

runnel_add_example(circuit circuit.cpp DEVICES host emulated ${RUNNEL_GPU})
runnel_add_example(particles particles.cpp DEVICES host emulated ${RUNNEL_GPU})
if(RUNNEL_HAS_MPI)
  runnel_add_example(rebalance rebalance.cpp RANKS 3 DEVICES host emulated ${RUNNEL_GPU})
  target_link_libraries(example-rebalance PRIVATE Runnel::mpi)
endif()

add_subdirectory(dynamics)
add_subdirectory(hydro)
add_subdirectory(managed_array)
add_subdirectory(tutorial)

add_library(launch-counter MODULE launch_counter.cpp)
runnel_target_defaults(launch-counter)
target_link_libraries(launch-counter PRIVATE Runnel::runnel)
