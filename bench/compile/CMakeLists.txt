if(RUNNEL_HAS_CUDA)
  target_sources(runnel-bench PRIVATE compile_time.cpp)
  set_source_files_properties(compile_time.cpp TARGET_DIRECTORY runnel-bench PROPERTIES
    COMPILE_DEFINITIONS
    "RUNNEL_BENCH_NVCC=\"${CMAKE_CUDA_COMPILER}\";RUNNEL_BENCH_SOURCE=\"${PROJECT_SOURCE_DIR}\"")
endif()
