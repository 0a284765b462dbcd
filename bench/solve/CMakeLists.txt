target_sources(runnel-bench PRIVATE solve.cpp)
target_link_libraries(runnel-bench PRIVATE runnel_command_solver ${CMAKE_DL_LIBS})

if(RUNNEL_HAS_CUDA AND TARGET CUDA::cublas AND TARGET CUDA::cusparse)
  add_library(runnel-bench-solve MODULE library_solver.cu)
  runnel_target_defaults(runnel-bench-solve)
  target_compile_features(runnel-bench-solve PRIVATE cxx_std_20)
  target_compile_options(runnel-bench-solve PRIVATE -std=c++20)
  target_include_directories(runnel-bench-solve PRIVATE ..)
  target_link_libraries(runnel-bench-solve PRIVATE CUDA::cublas CUDA::cusparse)
  set_source_files_properties(solve.cpp TARGET_DIRECTORY runnel-bench PROPERTIES
                              COMPILE_DEFINITIONS RUNNEL_BENCH_WITH_LIBRARIES)
  add_dependencies(runnel-bench runnel-bench-solve)
endif()
