# The test loads Runnel and the OpenMP runtimes itself, so that it can choose their order.
add_library(worker_mask MODULE worker_mask.cpp)
runnel_target_defaults(worker_mask)
target_link_libraries(worker_mask PRIVATE Runnel::runnel)

add_executable(test-openmp binding_test.cpp)
runnel_target_defaults(test-openmp)
target_compile_features(test-openmp PRIVATE cxx_std_20)
target_include_directories(test-openmp PRIVATE ..)
target_link_libraries(test-openmp PRIVATE GTest::gtest_main ${CMAKE_DL_LIBS})
target_compile_definitions(test-openmp PRIVATE "WORKER_MASK=\"$<TARGET_FILE:worker_mask>\"")
add_dependencies(test-openmp worker_mask)
add_test(NAME openmp COMMAND test-openmp)
set_tests_properties(openmp PROPERTIES TIMEOUT 600)
