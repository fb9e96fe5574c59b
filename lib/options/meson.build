sources += files('job.c', 'option_table.c', 'options.c')
