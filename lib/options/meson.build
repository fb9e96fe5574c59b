sources += files('job.c', 'mode.c', 'option_table.c', 'options.c')
