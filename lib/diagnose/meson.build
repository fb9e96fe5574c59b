sources += files('diagnose.c', 'finding_builder.c')
sources += files('capture/capture_check.c', 'capture/filters.c', 'capture/interference.c',
                 'capture/kernel_filter.c', 'capture/launches.c', 'capture/losses.c',
                 'capture/origins.c', 'capture/range_filter.c', 'capture/sampling.c',
                 'capture/suggestions.c', 'capture/unseen.c', 'capture/graph_gaps.c',
                 'capture/graph_nodes.c', 'capture/source.c', 'capture/whole_graphs.c')
sources += files('machine/access.c', 'machine/cuda_errors.c', 'machine/driver.c',
                 'machine/evidence.c', 'machine/platform.c', 'machine/processes.c',
                 'machine/refusal.c', 'machine/sysroot.c', 'machine/versions.c')
