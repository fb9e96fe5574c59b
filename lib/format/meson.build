sources += files('csv.c', 'event.c', 'export.c', 'field_tables.c', 'fields.c', 'findings.c',
                 'grid.c', 'import.c', 'json_reader.c', 'metric_table.c', 'overview.c',
                 'quantity.c', 'restore.c', 'row_reader.c', 'rows.c', 'summary.c', 'table.c',
                 'terminal.c', 'trace.c')
