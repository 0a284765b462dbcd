target_sources(runnel_objects PRIVATE
  cores.cpp counters.cpp errors.cpp event.cpp failure.cpp known_settings.cpp outside_work.cpp
  process.cpp ranks.cpp recycler.cpp reference_count.cpp settings.cpp sync.cpp timeline.cpp
  waiting.cpp watchdog.cpp)
target_sources(runnel_objects PRIVATE openmp_binding.cpp)
