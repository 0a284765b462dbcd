find_package(nlohmann_json REQUIRED)

runnel_add_test(profile DEVICES host emulated ${RUNNEL_GPU} SOURCES trace_test.cpp
                KERNEL_SOURCES profiler_test.cpp)
target_link_libraries(test-profile PRIVATE nlohmann_json::nlohmann_json)

if(RUNNEL_HAS_CUDA)
  runnel_add_test(gpu-profile DEVICES cuda SOURCES gpu_times_test.cu)
  target_link_libraries(test-gpu-profile PRIVATE ${CMAKE_DL_LIBS})
endif()

if(RUNNEL_HAS_CUDA AND RUNNEL_CUPTI_INCLUDE_DIR)
  runnel_add_test(cupti-clock DEVICES cuda SOURCES cupti_clock_test.cpp)
  target_include_directories(test-cupti-clock SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS}
                                                             ${RUNNEL_CUPTI_INCLUDE_DIR})
  target_link_libraries(test-cupti-clock PRIVATE ${CMAKE_DL_LIBS})
endif()

if(RUNNEL_HAS_CUDA AND RUNNEL_NVTX_INCLUDE_DIR)
  add_library(nvtx-printer MODULE nvtx_printer.cpp)
  runnel_target_defaults(nvtx-printer)
  target_include_directories(nvtx-printer SYSTEM PRIVATE ${RUNNEL_NVTX_INCLUDE_DIR})
  add_dependencies(test-profile nvtx-printer)
  add_test(NAME profile.nvtx COMMAND test-profile --gtest_filter=Profiler.RecordsEachOperation*)
  set_tests_properties(profile.nvtx PROPERTIES
    ENVIRONMENT "RUNNEL_DEVICE=host;NVTX_INJECTION64_PATH=$<TARGET_FILE:nvtx-printer>"
    PASS_REGULAR_EXPRESSION "<first></><an unnamed single></><last></>" TIMEOUT 600)
endif()
