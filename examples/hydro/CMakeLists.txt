# The example, its checks and the benchmark share one copy of the kernels.
add_library(hydro STATIC pieces.cpp sedov.cpp)
runnel_kernel_sources(hydro simulation.cpp)
target_include_directories(hydro PUBLIC .)
target_link_libraries(hydro PUBLIC Runnel::runnel)

if(RUNNEL_HAS_MPI)
  add_library(hydro_ranks STATIC ranks.cpp)
  target_link_libraries(hydro_ranks PUBLIC hydro Runnel::mpi)
else()
  add_library(hydro_ranks STATIC ranks_absent.cpp)
  target_link_libraries(hydro_ranks PUBLIC hydro)
endif()

add_executable(example-hydro main.cpp output.cpp vtk.cpp)
add_executable(test-hydro checks.cpp)
target_link_libraries(example-hydro PRIVATE hydro_ranks)
target_link_libraries(test-hydro PRIVATE hydro_ranks)
target_include_directories(test-hydro PRIVATE ${PROJECT_SOURCE_DIR}/tests)
foreach(target hydro hydro_ranks example-hydro test-hydro)
  runnel_target_defaults(${target})
endforeach()
# No time goes on this code, and it would take longer to optimise than to run.
set_source_files_properties(checks.cpp main.cpp output.cpp pieces.cpp ranks.cpp vtk.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)

foreach(device host emulated ${RUNNEL_GPU})
  runnel_test_example(hydro.blast ${device} $<TARGET_FILE:example-hydro>
                      --zones 32 --pieces 2 --vtk blast-${device}.vtk)
  runnel_test_example(hydro.checks ${device} $<TARGET_FILE:test-hydro>)
endforeach()

if(RUNNEL_HAS_MPI)
  set(launch ${MPIEXEC_EXECUTABLE} ${MPIEXEC_PREFLAGS} ${MPIEXEC_NUMPROC_FLAG})
  runnel_test_example(hydro.blast.2 host ${launch} 2 $<TARGET_FILE:example-hydro> --zones 16
                      --vtk blast-ranks.vtk)
  runnel_test_example(hydro.checks.3 host ${launch} 3 $<TARGET_FILE:test-hydro>)
  runnel_test_example(hydro.checks.2 emulated ${launch} 2 $<TARGET_FILE:test-hydro>)
  runnel_test_example(hydro.checks.2 ${RUNNEL_GPU} ${launch} 2 $<TARGET_FILE:test-hydro>)
endif()

function(hydro_add_refusal name status message)
  runnel_test_example(hydro.${name} host sh -c "\"$@\" || echo status $?" sh
                      $<TARGET_FILE:example-hydro> ${ARGN})
  set_tests_properties(example.hydro.${name}.host PROPERTIES
                       PASS_REGULAR_EXPRESSION "hydro: ${message}.*status ${status}")
endfunction()

hydro_add_refusal(unknown_option 2 "there is no option '--size'" --size 3)
hydro_add_refusal(missing_value 2 "--pieces needs a value" --pieces)
hydro_add_refusal(bad_count 2 "--zones takes a whole number from 8 to 20000, not '9x'" --zones 9x)
hydro_add_refusal(bad_time 2 "--time takes a number from 0 to 1.2, not 'nan'" --time nan)
hydro_add_refusal(bad_file 1 "cannot write missing/blast.vtk" --vtk missing/blast.vtk)
hydro_add_refusal(folder 1 "cannot write .: it is not a plain file" --vtk .)

# The limit on a file's size stands for a full disk.
runnel_test_example(hydro.keeps_file host sh -c [[
  echo old >kept.vtk && trap '' XFSZ && ulimit -f 1 && ! "$0" --zones 8 --vtk kept.vtk &&
    test "$(cat kept.vtk*)" = old]] $<TARGET_FILE:example-hydro>)
