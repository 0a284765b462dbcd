if(RUNNEL_HAS_CUDA)
  target_sources(runnel-bench PRIVATE by_hand.cu cases.cu stencil.cu)
endif()
