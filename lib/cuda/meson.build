sources += files('activity.c', 'buffers.c', 'call.c', 'callers.c', 'context.c', 'counters.c',
                 'device.c', 'device_runtime.c', 'event.c', 'evictor.c', 'fences.c', 'graph.c',
                 'hooks.c', 'host.c', 'idle.c', 'loader.c', 'probe.c', 'right_of_way.c',
                 'sampler.c', 'search.c', 'session.c', 'session_12.c', 'sites.c',
                 'stream_captures.c')
