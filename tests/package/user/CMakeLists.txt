# A user's project. It fetches Runnel if REPOSITORY is set, and finds an installed one otherwise.
cmake_minimum_required(VERSION 3.25)
project(User CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(Runnel GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(Runnel)
else()
  find_package(Runnel 0.1 REQUIRED)
endif()

add_executable(user ghosts.cpp)
target_link_libraries(user PRIVATE Runnel::runnel)
