# The programs, a folder each.
berth_program(berth berth)
