if(RUNNEL_HAS_CUDA)
  target_sources(runnel-bench PRIVATE algorithms.cu atomics.cu counted.cu streaming.cu teams.cu)
endif()
