find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP QUIET COMPONENTS CXX)
find_package(TBB QUIET)

# Each folder adds its cases to this target.
add_executable(runnel-bench harness/case.cpp harness/main.cpp)
runnel_target_defaults(runnel-bench)
set_target_properties(runnel-bench PROPERTIES UNITY_BUILD OFF)  # No case may affect another's code.
set_source_files_properties(harness/main.cpp PROPERTIES COMPILE_OPTIONS -O1)  # It times nothing.
target_include_directories(runnel-bench PRIVATE .)
target_link_libraries(runnel-bench PRIVATE Runnel::runnel CLI11::CLI11 fmt::fmt
                                           nlohmann_json::nlohmann_json)
if(NOT RUNNEL_HAS_CUDA)
  target_compile_definitions(runnel-bench PRIVATE RUNNEL_BENCH_WITHOUT_CUDA)
endif()
# The baselines leave the errors of timed calls to the check of their results.
target_compile_options(runnel-bench PRIVATE
                       "$<$<COMPILE_LANGUAGE:HIP>:-Wno-unused-value;-Wno-unused-result>")
if(TBB_FOUND)
  target_link_libraries(runnel-bench PRIVATE TBB::tbb)
else()
  target_compile_definitions(runnel-bench PRIVATE RUNNEL_BENCH_WITHOUT_TBB)
endif()

add_subdirectory(plain)
add_subdirectory(submit)
add_subdirectory(array)
add_subdirectory(loop)
add_subdirectory(host)
add_subdirectory(solve)
add_subdirectory(read)
add_subdirectory(hydro)
add_subdirectory(partition)
add_subdirectory(foreign)
add_subdirectory(compile)
if(RUNNEL_HAS_MPI)
  add_subdirectory(halo)
  add_subdirectory(ranks)
endif()
