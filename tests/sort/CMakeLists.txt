runnel_add_test(sort DEVICES host emulated ${RUNNEL_GPU} KERNEL_SOURCES nans.cpp orders.cpp)
# At -O1, g++ takes an empty member of CUB's for an uninitialised one.
target_compile_options(test-sort PRIVATE
                       $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wno-maybe-uninitialized>)

# The host cuts its merges by the number of workers.
add_test(NAME sort.many_workers COMMAND test-sort)
set_tests_properties(sort.many_workers PROPERTIES TIMEOUT 600
                     ENVIRONMENT "RUNNEL_DEVICE=host;RUNNEL_WORKERS=32")
