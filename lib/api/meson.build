sources += files('catalog.c', 'check.c', 'doctor.c', 'group.c', 'origin.c', 'profiler.c',
                 'range.c', 'report.c', 'source.c', 'status.c', 'text.c', 'value.c')
