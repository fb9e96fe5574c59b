sources += files('demangle.c', 'field.c', 'findings.c', 'launch_totals.c', 'names.c', 'observed.c', 'origin.c',
                 'percent.c', 'range_tree.c', 'report.c', 'schema.c', 'source.c',
                 'survey.c', 'symbols.c', 'table.c',
                 'total.c',
                 'transfer_sums.c')
sources += files('resource_names.c', 'serial_numbers.c')
