if(RUNNEL_KERNEL_LANGUAGE)
  runnel_kernel_sources(runnel-bench by_hand.cu cases.cu stencil.cu)
endif()
