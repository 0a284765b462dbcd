# What runs under the MPI launcher is a program of its own, so that runnel-bench links no MPI.
add_executable(runnel-bench-ranks exchange.cpp grid.cpp main.cpp migration.cpp scaling.cpp
                                  ../harness/case.cpp)
runnel_target_defaults(runnel-bench-ranks)
target_include_directories(runnel-bench-ranks PRIVATE ..)
target_link_libraries(runnel-bench-ranks PRIVATE Runnel::mpi fmt::fmt)
if(RUNNEL_KERNEL_LANGUAGE)
  runnel_kernel_sources(runnel-bench-ranks by_hand_cuda.cu)
else()
  target_sources(runnel-bench-ranks PRIVATE by_hand_absent.cpp)
endif()

target_sources(runnel-bench PRIVATE cases.cpp)
set_source_files_properties(cases.cpp TARGET_DIRECTORY runnel-bench PROPERTIES COMPILE_DEFINITIONS
  "RUNNEL_BENCH_LAUNCHER=\"${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG}\"")
add_dependencies(runnel-bench runnel-bench-ranks)
