add_library(runnel_mpi_test_main OBJECT main.cpp)
runnel_target_defaults(runnel_mpi_test_main)
target_include_directories(runnel_mpi_test_main PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(runnel_mpi_test_main PUBLIC GTest::gtest Runnel::mpi)
target_compile_options(runnel_mpi_test_main PUBLIC -O0)

# runnel_run_on_ranks(TEST RANKS DEVICE TARGET argument...)
function(runnel_run_on_ranks test ranks device target)
  add_test(NAME ${test} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                ${MPIEXEC_PREFLAGS} $<TARGET_FILE:${target}> ${ARGN})
  set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
                       ENVIRONMENT "RUNNEL_DEVICE=${device};${launcher_settings}")
endfunction()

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
    runnel_run_on_ranks(${name}.${ranks}.${threads}.${device} ${ranks} ${device} test-${name}
                        --${threads})
  endforeach()
endfunction()

runnel_add_mpi_test(mpi-exchange
                    SOURCES collectives_test.cpp exchange_test.cpp failure_test.cpp
                            guest_test.cpp holding_test.cpp mismatch_test.cpp posting_test.cpp
                            ../runtime/counted_new.cpp
                    RUNS host:3:funneled emulated:2:funneled emulated:3:multiple ${RUNNEL_GPU}:2:funneled
                         ${RUNNEL_GPU}:2:multiple)
target_link_libraries(test-mpi-exchange PRIVATE ${CMAKE_DL_LIBS})
foreach(width 1 2)
  add_library(same_names_${width} MODULE same_names.cpp)
  runnel_target_defaults(same_names_${width})
  target_compile_definitions(same_names_${width} PRIVATE WIDTH=${width})
  target_compile_options(same_names_${width} PRIVATE -O0)  # Nothing is then inlined.
  target_link_libraries(same_names_${width} PRIVATE Runnel::mpi)
  add_dependencies(test-mpi-exchange same_names_${width})
endforeach()

runnel_add_mpi_test(mpi-partitioning SOURCES partitioning_test.cpp
                    RUNS host:1:funneled host:2:multiple host:5:funneled emulated:3:funneled
                         ${RUNNEL_GPU}:2:funneled)

runnel_add_mpi_test(mpi-mesh SOURCES coloring_test.cpp mesh_test.cpp migration_test.cpp
                    RUNS host:2:multiple host:5:funneled emulated:3:funneled ${RUNNEL_GPU}:2:funneled)

add_executable(test-mpi-finalize finalize.cpp)
runnel_target_defaults(test-mpi-finalize)
target_include_directories(test-mpi-finalize PRIVATE ..)
target_compile_options(test-mpi-finalize PRIVATE -O0)
target_link_libraries(test-mpi-finalize PRIVATE GTest::gtest Runnel::mpi)
foreach(scenario exchange all_reduce plan agree pending held unheard)
  runnel_run_on_ranks(mpi-finalize.${scenario} 4 emulated test-mpi-finalize ${scenario})
endforeach()
runnel_run_on_ranks(mpi-finalize.multiple 3 host test-mpi-finalize exchange --multiple)
set_tests_properties(mpi-finalize.unheard PROPERTIES
                     PASS_REGULAR_EXPRESSION "nobody waited to hear that an unnamed host_task"
                     FAIL_REGULAR_EXPRESSION "FAILED|nobody waited.*nobody waited")

add_executable(test-mpi-connector connector_user.cpp)
runnel_target_defaults(test-mpi-connector)
target_link_libraries(test-mpi-connector PRIVATE Runnel::runnel MPI::MPI_CXX)
add_dependencies(test-mpi-connector strict_connector)
runnel_run_on_ranks(mpi-connector.alone 2 emulated test-mpi-connector)
runnel_run_on_ranks(mpi-connector.early 2 emulated test-mpi-connector --early)
runnel_run_on_ranks(mpi-connector.departure 2 emulated test-mpi-finalize exchange)
runnel_run_on_ranks(mpi-connector.idle 2 emulated test-mpi-finalize idle)
foreach(run alone:1 early:2 departure:[0-9]+ idle:0)
  string(REPLACE ":" ";" parts ${run})
  list(POP_FRONT parts test kernels)
  set_property(TEST mpi-connector.${test} APPEND PROPERTY ENVIRONMENT CONNECTOR_USES_MPI=1
               KOKKOS_TOOLS_LIBS=$<TARGET_FILE:strict_connector>)
  set_tests_properties(mpi-connector.${test} PROPERTIES
                       PASS_REGULAR_EXPRESSION "finalize after ${kernels} kernels"
                       FAIL_REGULAR_EXPRESSION "FAILED|the connector needs")
endforeach()

# Optimisation hides references to what the main library does not export, so this links a copy of
# Runnel::mpi without any.
if(NOT RUNNEL_SANITIZE)
  get_target_property(sources runnel_mpi SOURCES)
  list(TRANSFORM sources REPLACE "^scotch.cpp$" scotch_absent.cpp)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/mpi/ REGEX "^[^/]")
  add_library(runnel_mpi_unoptimised MODULE ${sources})
  target_include_directories(runnel_mpi_unoptimised PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(runnel_mpi_unoptimised PRIVATE -O0)
  target_link_options(runnel_mpi_unoptimised PRIVATE LINKER:--no-undefined)
  find_package(fmt REQUIRED)
  target_link_libraries(runnel_mpi_unoptimised PRIVATE Runnel::runnel MPI::MPI_CXX fmt::fmt
                                                       ${CMAKE_DL_LIBS})
  set_target_properties(runnel_mpi_unoptimised PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                        CXX_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)
endif()
