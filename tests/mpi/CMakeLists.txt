add_library(runnel_mpi_test_main OBJECT main.cpp)
runnel_target_defaults(runnel_mpi_test_main)
target_include_directories(runnel_mpi_test_main PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(runnel_mpi_test_main PUBLIC GTest::gtest Runnel::mpi)
target_compile_options(runnel_mpi_test_main PUBLIC -O0)

# runnel_add_mpi_test(NAME SOURCES file... RUNS device:ranks:threads...)
#
# Builds bin/test-NAME, and runs it under the MPI launcher once for each of RUNS, such as
# emulated:3:funneled or host:2:multiple.
function(runnel_add_mpi_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;RUNS")
  add_executable(test-${name} ${test_SOURCES})
  runnel_target_defaults(test-${name})
  target_link_libraries(test-${name} PRIVATE runnel_mpi_test_main)
  foreach(run IN LISTS test_RUNS)
    string(REPLACE ":" ";" parts ${run})
    list(POP_FRONT parts device ranks threads)
    set(test ${name}.${ranks}.${threads}.${device})
    add_test(NAME ${test} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                  ${MPIEXEC_PREFLAGS} $<TARGET_FILE:test-${name}> --${threads})
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
                         ENVIRONMENT "RUNNEL_DEVICE=${device};${launcher_settings}")
  endforeach()
endfunction()

runnel_add_mpi_test(mpi-exchange SOURCES collectives_test.cpp exchange_test.cpp failure_test.cpp
                    RUNS host:3:funneled emulated:2:funneled emulated:3:multiple cuda:2:funneled
                         cuda:2:multiple)

runnel_add_mpi_test(mpi-partitioning SOURCES partitioning_test.cpp
                    RUNS host:1:funneled host:2:multiple host:5:funneled emulated:3:funneled
                         cuda:2:funneled)
