target_sources(runnel_objects PRIVATE
  buffer.cpp claim.cpp moves.cpp pool.cpp pool_lending.cpp shortage.cpp)
