# The code that a GPU runs, compiled for the CPU as HIP's device code. It needs nothing of HIP's.
find_package(Boost QUIET COMPONENTS context)
if(NOT Boost_FOUND OR RUNNEL_SANITIZE OR RUNNEL_HIP_ON_CUDA)
  return()
endif()

runnel_redirect_headers(${CMAKE_CURRENT_BINARY_DIR} hip/wavefronts/language.hpp hip/hip_runtime.h)
add_library(wavefronts OBJECT model.cpp)
runnel_target_defaults(wavefronts)
set_target_properties(wavefronts PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(wavefronts PUBLIC cxx_std_20)
target_compile_definitions(wavefronts INTERFACE RUNNEL_HIP __HIPCC__ __HIP_DEVICE_COMPILE__)
target_compile_options(wavefronts INTERFACE -O1 -fno-strict-aliasing -Wno-unknown-pragmas)
target_include_directories(wavefronts PUBLIC ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/tests
                                             ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(wavefronts PUBLIC Boost::context)

add_executable(test-wavefront-folds folds_test.cpp)
runnel_target_defaults(test-wavefront-folds)
target_link_libraries(test-wavefront-folds PRIVATE wavefronts GTest::gtest_main)
add_test(NAME wavefronts.folds COMMAND test-wavefront-folds)

# A library of its own keeps the GPU's versions of inline functions apart from the host's.
set(launch _ZN6runnel6detail14launch_on_hostEmPKvm)
add_library(wavefront_partition SHARED partition_kernels.cpp)
runnel_target_defaults(wavefront_partition)
set_target_properties(wavefront_partition PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_definitions(wavefront_partition PRIVATE WRAPPER="__wrap_${launch}")
target_link_libraries(wavefront_partition PRIVATE wavefronts)

add_executable(test-wavefront-partition)
runnel_target_defaults(test-wavefront-partition)
target_link_libraries(test-wavefront-partition PRIVATE partition_model_tests runnel_test_main
                                                       runnel_objects wavefront_partition)
target_link_options(test-wavefront-partition PRIVATE LINKER:--wrap=${launch})
add_test(NAME wavefronts.partition COMMAND test-wavefront-partition)
set_tests_properties(wavefronts.partition PROPERTIES TIMEOUT 600
                     ENVIRONMENT "RUNNEL_DEVICE=emulated;TEST_EFFORT=0.1")
