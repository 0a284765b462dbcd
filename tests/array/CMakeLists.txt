add_library(array_test_kernels OBJECT)
runnel_target_defaults(array_test_kernels)
runnel_kernel_sources(array_test_kernels kernels.cpp)
target_include_directories(array_test_kernels PRIVATE ..)
target_link_libraries(array_test_kernels PRIVATE Runnel::runnel)

runnel_add_test(array DEVICES host emulated cuda
  SOURCES borrow_test.cpp placement_test.cpp pool_test.cpp tracking_test.cpp)
target_link_libraries(test-array PRIVATE array_test_kernels)

runnel_add_test(array-limit DEVICES emulated cuda SOURCES limit_test.cpp)
target_link_libraries(test-array-limit PRIVATE array_test_kernels)

# These files hold only assertions, and compile in half the time unoptimised.
target_compile_options(test-array PRIVATE -O0)
target_compile_options(test-array-limit PRIVATE -O0)
