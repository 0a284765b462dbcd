runnel_add_test(task DEVICES host emulated ${RUNNEL_GPU} SOURCES task_test.cpp)
runnel_add_test(stream-order SOURCES stream_order_test.cpp
                                     ${PROJECT_SOURCE_DIR}/src/backend/stream_order.cpp)
target_include_directories(test-stream-order PRIVATE ${PROJECT_SOURCE_DIR}/src)

if(RUNNEL_HAS_CUDA)
  runnel_add_test(fences DEVICES cuda SOURCES fence_test.cu check_test.cu)
  if(TARGET CUDA::cublas)
    runnel_add_test(libraries DEVICES cuda SOURCES library_test.cu)
    target_link_libraries(test-libraries PRIVATE CUDA::cublas)
  endif()
endif()

# A symbol of CUDA's that the library exported would take the place of the program's own.
add_test(NAME exports COMMAND ${CMAKE_NM} -D --defined-only $<TARGET_FILE:runnel>)
set_tests_properties(exports PROPERTIES PASS_REGULAR_EXPRESSION "runnel"
                                        FAIL_REGULAR_EXPRESSION " [A-Za-z] _*(cu|nvtx|ZNK?St|ZSt)")
