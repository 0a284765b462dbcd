runnel_add_test(schedule INTERNAL
  SOURCES backpressure_test.cpp batch_test.cpp burst_test.cpp lane_test.cpp memory_test.cpp
          next_step_test.cpp)
