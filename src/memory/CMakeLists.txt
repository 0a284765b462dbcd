target_sources(runnel_objects PRIVATE buffer.cpp pool.cpp shortage.cpp)
