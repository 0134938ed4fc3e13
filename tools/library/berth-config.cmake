# find_package(berth) gives the target berth::berth.
include("${CMAKE_CURRENT_LIST_DIR}/berth-targets.cmake")
