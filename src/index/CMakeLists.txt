target_sources(runnel_objects PRIVATE
  bytes.cpp
  construction.cpp
  queries.cpp
  regions.cpp
  sets.cpp
  table.cpp
  table_writer.cpp)
