sources += files('attach.c', 'capture.c', 'children.c', 'describe.c', 'measure.c', 'process_lock.c',
                 'profiler.c', 'profiler_state.c')
