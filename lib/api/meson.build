sources += files('catalog.c', 'check.c', 'doctor.c', 'origin.c', 'profiler.c', 'range.c',
                 'report.c', 'status.c', 'text.c')
