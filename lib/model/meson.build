sources += files('demangle.c', 'field.c', 'findings.c', 'names.c', 'origin.c', 'range_tree.c',
                 'report.c', 'schema.c', 'symbols.c', 'table.c')
