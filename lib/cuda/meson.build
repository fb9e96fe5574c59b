sources += files('activity.c', 'buffers.c', 'call.c', 'context.c', 'counters.c', 'device.c',
                 'evictor.c', 'hooks.c', 'host.c', 'loader.c', 'probe.c', 'sampler.c', 'search.c',
                 'session.c', 'session_12.c', 'sites.c')
