sources += files('activity.c', 'buffers.c', 'call.c', 'callers.c', 'catalog.c', 'clusters.c',
                 'context.c', 'counters.c', 'cubins.c', 'device.c', 'device_runtime.c', 'event.c', 'evictor.c',
                 'fences.c', 'graph.c', 'graph_guard.c', 'graph_layout.c', 'prepared_graphs.c',
                 'hooks.c', 'host_calls.c', 'idle.c', 'launch_barrier.c', 'loader.c',
                 'pc_sampler.c', 'pm_sampler.c', 'sass_counter.c',
                 'probe.c', 'range_profiler.c', 'range_profiler_12.c', 'right_of_way.c', 'search.c',
                 'sites.c', 'stream_captures.c', 'subscriber.c', 'used_contexts.c')
