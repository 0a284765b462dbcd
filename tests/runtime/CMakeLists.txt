runnel_add_test(runtime DEVICES host emulated ${RUNNEL_GPU}
  SOURCES counted_new.cpp devices.cpp exit.cpp failure.cpp growth.cpp load.cpp order.cpp
          process.cpp random_program.cpp replay.cpp soak.cpp threads.cpp watchdog.cpp
  KERNEL_SOURCES algorithms.cpp kernels.cpp loops.cpp reduction_values.cpp)
target_link_libraries(test-runtime PRIVATE ${CMAKE_DL_LIBS})
# It comes last, so that it meets the recycled blocks as the tests of load have left them.
target_sources(test-runtime PRIVATE heap.cpp)
# At -O1, g++ takes an empty member of CUB's for an uninitialised one.
set_property(SOURCE algorithms.cpp APPEND PROPERTY COMPILE_OPTIONS
             $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wno-maybe-uninitialized>)

runnel_add_test(host SOURCES host_pool.cpp host_sort.cpp)
target_compile_options(test-host PRIVATE -Wno-psabi)  # It passes over-aligned values.
add_test(NAME host.one_worker COMMAND test-host)
set_tests_properties(host.one_worker PROPERTIES ENVIRONMENT RUNNEL_WORKERS=1 TIMEOUT 600)
