# A program of its own, since it runs under an MPI launcher.
add_executable(runnel-bench-scattered scattered.cpp)
runnel_target_defaults(runnel-bench-scattered)
target_link_libraries(runnel-bench-scattered PRIVATE Runnel::mpi)
