runnel_add_example(dynamics main.cpp DEVICES host emulated cuda)
