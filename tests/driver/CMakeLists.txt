if(NOT RUNNEL_HAS_CUDA_BACKEND)
  return()
endif()

# A program that links this carries the driver's soname and entry points. The loader then takes
# libcuda.so.1 to be loaded already, whether or not the machine has one.
add_library(stand_in_driver OBJECT stand_in.cpp)
runnel_target_defaults(stand_in_driver)
target_compile_features(stand_in_driver PUBLIC cxx_std_20)
target_compile_options(stand_in_driver PUBLIC -O0)
target_include_directories(stand_in_driver PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(stand_in_driver SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_options(stand_in_driver INTERFACE LINKER:-soname,libcuda.so.1 LINKER:--export-dynamic)

runnel_add_test(driver SOURCES arrays_test.cpp batching_test.cpp own_gpu_test.cpp reset_test.cpp)
target_link_libraries(test-driver PRIVATE stand_in_driver)

if(RUNNEL_CUPTI_INCLUDE_DIR)
  add_library(stand_in_cupti SHARED stand_in_cupti.cpp)
  runnel_target_defaults(stand_in_cupti)
  target_compile_features(stand_in_cupti PRIVATE cxx_std_20)
  target_compile_options(stand_in_cupti PRIVATE -O0)
  target_include_directories(stand_in_cupti SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS}
                                                           ${RUNNEL_CUPTI_INCLUDE_DIR})
  target_sources(test-driver PRIVATE cupti_state_test.cpp tracing_test.cpp)
  target_link_libraries(test-driver PRIVATE stand_in_cupti)
  target_compile_definitions(test-driver PRIVATE "STAND_IN_CUPTI=\"$<TARGET_FILE:stand_in_cupti>\"")
endif()
