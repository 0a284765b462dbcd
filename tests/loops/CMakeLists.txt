runnel_add_test(loops DEVICES host emulated ${RUNNEL_GPU} SOURCES gpu_arithmetic.cpp
  KERNEL_SOURCES plain_pointers.cpp algorithms.cpp decisions.cpp layouts.cpp teams.cpp values.cpp)
# At -O1, g++ takes an empty member of CUB's for an uninitialised one.
target_compile_options(test-loops PRIVATE
                       $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wno-maybe-uninitialized>)
