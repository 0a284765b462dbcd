runnel_add_test(loops DEVICES host emulated cuda SOURCES gpu_arithmetic.cpp
  KERNEL_SOURCES teams.cpp)
