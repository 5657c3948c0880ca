"""Reading C++ with no compiler: conditionals, macros, registrations, definitions and functors."""
