sources += files('attach.c', 'capture.c', 'children.c', 'describe.c', 'environment.c', 'forks.c',
                 'graph_watch.c', 'holdings.c', 'measure.c', 'process_lock.c', 'profiler.c',
                 'profiler_state.c', 'scheduled_capture.c', 'sigterm.c', 'standby.c', 'triggers.c',
                 'watch_graphs.c', 'window_findings.c', 'workers.c')

sources += files('analyze/analyze.c', 'analyze/join.c', 'analyze/phases.c', 'analyze/suspects.c')
