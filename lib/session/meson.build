sources += files('attach.c', 'capture.c', 'children.c', 'describe.c', 'graph_watch.c', 'holdings.c',
                 'measure.c', 'process_lock.c', 'profiler.c', 'profiler_state.c')
