if(RUNNEL_HAS_CUDA)
  runnel_add_test(cuda DEVICES cuda
                  SOURCES dropped_queues.cu guest.cu lambdas.cu overlap.cu passengers.cu visibility.cu)

  # The same bodies, built only for an architecture whose code has no wait for a predecessor.
  add_library(test-cuda-old OBJECT old_architecture.cu)
  runnel_target_defaults(test-cuda-old)
  set_target_properties(test-cuda-old PROPERTIES CUDA_ARCHITECTURES 75-virtual)
  target_include_directories(test-cuda-old PRIVATE ..)
  target_link_libraries(test-cuda-old PRIVATE Runnel::runnel)
  target_link_libraries(test-cuda PRIVATE test-cuda-old ${CMAKE_DL_LIBS})

  find_program(RUNNEL_CUOBJDUMP cuobjdump HINTS ${CUDAToolkit_BIN_DIR})
  add_test(NAME cuda.machine_code
           COMMAND ${CMAKE_COMMAND} -DCUOBJDUMP=${RUNNEL_CUOBJDUMP} -DPROGRAM=$<TARGET_FILE:test-cuda>
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_machine_code.cmake)
  set_tests_properties(cuda.machine_code PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped:")
endif()
