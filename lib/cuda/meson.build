sources += files('activity.c', 'buffers.c', 'call.c', 'callers.c', 'catalog.c', 'clusters.c',
                 'context.c', 'counters.c', 'cubins.c', 'device.c', 'device_runtime.c', 'event.c',
                 'evictor.c', 'fences.c', 'gate.c', 'graph.c', 'graph_guard.c', 'graph_layout.c',
                 'hooked_thread.c', 'hooks.c', 'host_calls.c', 'idle.c', 'launch_barrier.c',
                 'loader.c', 'other_calls.c', 'pc_sampler.c', 'pm_sampler.c', 'prepared_graphs.c',
                 'probe.c', 'range_profiler.c', 'range_profiler_12.c', 'right_of_way.c',
                 'sass_counter.c', 'search.c', 'sites.c', 'sm_activity.c', 'stream_captures.c',
                 'subscriber.c', 'throughputs.c', 'unheard.c', 'used_contexts.c')
