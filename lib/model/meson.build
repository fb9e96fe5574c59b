sources += files('demangle.c', 'findings.c', 'names.c', 'observed.c', 'origin.c', 'range_tree.c',
                 'report.c', 'shape.c', 'symbols.c')
