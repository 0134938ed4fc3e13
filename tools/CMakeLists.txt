# The programs, a folder each.
