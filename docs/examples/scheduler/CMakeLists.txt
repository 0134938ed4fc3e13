cmake_minimum_required(VERSION 3.20)
project(scheduler C)

find_package(berth 0.1 REQUIRED)
find_package(Threads REQUIRED)
add_executable(scheduler scheduler.c launcher.c)
target_compile_definitions(scheduler PRIVATE _GNU_SOURCE)
target_link_libraries(scheduler PRIVATE berth::berth Threads::Threads)
