sources += files('build_report.c', 'busy_time.c', 'range_rows.c', 'recent.c', 'recorder.c',
                 'rows.c', 'slice.c', 'timeline.c')
