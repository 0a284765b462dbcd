runnel_add_test(color DEVICES host emulated ${RUNNEL_GPU} SOURCES coordinates_test.cpp graph_test.cpp)
