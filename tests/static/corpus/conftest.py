# The programs are data, and some import libraries that the tests do not need.
collect_ignore = ["programs", "more_programs", "held_out"]
