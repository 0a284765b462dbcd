if(RUNNEL_HAS_CUDA)
  target_sources(runnel-bench PRIVATE task_chain.cu)
endif()
