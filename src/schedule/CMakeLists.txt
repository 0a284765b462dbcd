target_sources(runnel_objects PRIVATE
  backpressure.cpp batch.cpp batch_sender.cpp burst_batcher.cpp graph_cache.cpp lane.cpp
  lane_pool.cpp lane_set.cpp observer.cpp replay.cpp scheduler.cpp sink.cpp submission_tuner.cpp
  thread_executor.cpp when_all.cpp work.cpp)
