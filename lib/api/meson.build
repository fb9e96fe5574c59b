sources += files('catalog.c', 'check.c', 'doctor.c', 'group.c', 'origin.c', 'profiler.c',
                 'range.c', 'report.c', 'status.c', 'text.c', 'value.c')
