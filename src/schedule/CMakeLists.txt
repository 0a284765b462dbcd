target_sources(runnel_objects PRIVATE
  batch.cpp blocking_copy.cpp graph_cache.cpp lane.cpp lane_pool.cpp lane_set.cpp launcher.cpp
  placement.cpp replay.cpp side_streams.cpp submission_tuner.cpp watch.cpp work.cpp)
