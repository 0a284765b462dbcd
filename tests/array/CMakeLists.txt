add_library(array_test_kernels STATIC)
runnel_target_defaults(array_test_kernels)
runnel_kernel_sources(array_test_kernels kernels.cpp)
target_include_directories(array_test_kernels PRIVATE ..)
target_link_libraries(array_test_kernels PUBLIC managed_array)

runnel_add_test(array DEVICES host emulated ${RUNNEL_GPU}
  SOURCES borrow_test.cpp log_test.cpp many_slices_test.cpp placement_test.cpp pool_test.cpp
          random_programs_test.cpp tracking_test.cpp)
target_link_libraries(test-array PRIVATE array_test_kernels)

runnel_add_test(array-limit DEVICES emulated ${RUNNEL_GPU} SOURCES eviction_test.cpp limit_test.cpp)
target_link_libraries(test-array-limit PRIVATE array_test_kernels)
target_include_directories(test-array-limit PRIVATE ${PROJECT_SOURCE_DIR}/src)

runnel_add_test(array-history INTERNAL DEVICES host emulated SOURCES history_test.cpp)

# Without NDEBUG, views check their bounds.
foreach(test array array-limit array-history)
  target_compile_options(test-${test} PRIVATE -UNDEBUG)
endforeach()

# This one is compiled as a user's Release build is.
runnel_add_test(array-stale DEVICES host emulated ${RUNNEL_GPU} SOURCES held_test.cpp stale_test.cpp)
target_link_libraries(test-array-stale PRIVATE array_test_kernels)
target_compile_options(test-array-stale PRIVATE -O2 -DNDEBUG)
