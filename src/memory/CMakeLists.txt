target_sources(runnel_objects PRIVATE buffer.cpp claim.cpp moves.cpp pool.cpp shortage.cpp)
