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

# These run long enough to gain from it.
set_source_files_properties(extremes_test.cpp field_operations_test.cpp model.cpp scratch_test.cpp
                            set_operations_test.cpp PROPERTIES COMPILE_OPTIONS -O1)
