if(RUNNEL_HAS_CUDA)
  target_sources(runnel-bench PRIVATE chain.cu modes.cu raw_launches.cu)
endif()
