target_sources(runnel_objects PRIVATE buffer.cpp moves.cpp pool.cpp shortage.cpp)
