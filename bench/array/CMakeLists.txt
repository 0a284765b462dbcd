if(RUNNEL_HAS_CUDA)
  target_sources(runnel-bench PRIVATE moves.cu)
endif()
