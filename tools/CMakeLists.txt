# The programs, a folder each.
berth_program(berth berth)
berth_program(berth-spawner spawner)
add_subdirectory(codegen)
