target_sources(runnel_objects PRIVATE connector.cpp fence.cpp tool.cpp turns.cpp)
