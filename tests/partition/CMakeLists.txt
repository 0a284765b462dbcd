# These check every kernel against brute force, and run long enough to gain from optimisation.
add_library(partition_model_tests OBJECT extremes_test.cpp field_operations_test.cpp model.cpp
                                         scratch_test.cpp set_operations_test.cpp setting.cpp)
runnel_target_defaults(partition_model_tests)
target_compile_options(partition_model_tests PRIVATE -O1)
target_link_libraries(partition_model_tests PRIVATE runnel_test_main)

runnel_add_test(partition
  DEVICES host emulated ${RUNNEL_GPU}
  SOURCES bytes_test.cpp index_space_test.cpp indexing_test.cpp ordering_test.cpp refusals_test.cpp
  KERNEL_SOURCES loops_test.cpp)
target_link_libraries(test-partition PRIVATE partition_model_tests)
