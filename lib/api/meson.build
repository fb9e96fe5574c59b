sources += files('advice.c', 'catalog.c', 'check.c', 'doctor.c', 'group.c', 'monitor.c', 'origin.c',
                 'process.c', 'profiler.c', 'range.c', 'report.c', 'source.c', 'status.c',
                 'text.c', 'value.c')
