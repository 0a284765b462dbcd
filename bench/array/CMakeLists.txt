if(RUNNEL_HAS_CUDA)
  target_sources(runnel-bench PRIVATE moves.cu oversubscribed.cu)
endif()
