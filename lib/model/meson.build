sources += files('demangle.c', 'findings.c', 'names.c', 'origin.c', 'range_tree.c', 'report.c',
                 'symbols.c')
