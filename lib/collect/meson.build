sources += files('exit_guard.c', 'resources.c')
sources += files('exact/batched.c', 'exact/exact.c', 'exact/exact_device.c', 'exact/hazards.c',
                 'exact/replay_room.c', 'exact/steps.c')
sources += files('pm_sampling/pm_series.c', 'pm_sampling/pm_thread.c')
sources += files('trace/dependents.c', 'trace/forecast.c', 'trace/graph_bodies.c', 'trace/tracer.c')
