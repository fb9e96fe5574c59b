sources += files('job.c', 'mode.c', 'option_table.c', 'options.c', 'quantities.c',
                 'schedule.c')
