sources += files('columns.c', 'derive.c', 'formula.c', 'names.c', 'occupancy.c', 'perfworks.c',
                 'plan.c', 'split.c', 'table.c')
sources += files('extrapolation.c')
