runnel_add_test(color DEVICES host emulated cuda SOURCES coordinates_test.cpp graph_test.cpp)
