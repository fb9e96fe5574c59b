sources += files('by_regex.c', 'columns.c', 'derive.c', 'extrapolation.c', 'formula.c', 'groups.c',
                 'launch.c', 'launch_table.c', 'names.c', 'nearest.c', 'nvprof.c', 'occupancy.c',
                 'perfworks.c', 'plan.c', 'prefixes.c', 'resolver.c', 'split.c', 'table.c')
