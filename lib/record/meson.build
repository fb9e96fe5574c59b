sources += files('build_report.c', 'recorder.c', 'tables.c')
