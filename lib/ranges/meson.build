sources += files('copies.c', 'nvtx_switch.c', 'range_findings.c', 'range_list.c', 'range_log.c',
                 'range_recording.c', 'ranges.c')
