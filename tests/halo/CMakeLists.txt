# None of these is a kernel source, which shows that a plan serves files compiled without nvcc.
runnel_add_test(halo DEVICES host emulated ${RUNNEL_GPU}
  SOURCES exchange_test.cpp grid_test.cpp layers_test.cpp packed_test.cpp plan_test.cpp)
