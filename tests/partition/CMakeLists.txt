runnel_add_test(partition
  DEVICES host emulated cuda
  SOURCES
    bytes_test.cpp
    extremes_test.cpp
    field_operations_test.cpp
    index_space_test.cpp
    indexing_test.cpp
    model.cpp
    ordering_test.cpp
    refusals_test.cpp
    scratch_test.cpp
    set_operations_test.cpp
    setting.cpp
  KERNEL_SOURCES
    loops_test.cpp)

# The brute force gains little from more, and takes long to compile.
target_compile_options(test-partition PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
