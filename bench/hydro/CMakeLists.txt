if(RUNNEL_HAS_CUDA)
  target_sources(runnel-bench PRIVATE hydro.cu)
  target_link_libraries(runnel-bench PRIVATE hydro)
endif()
