sources += files('gap_hints.c', 'group_keys.c', 'group_note.c', 'group_query.c', 'groups.c',
                 'idle_message.c', 'judge.c', 'kernel_label.c', 'kernel_operation.c',
                 'locations.c', 'main_origin.c', 'median.c', 'ranking.c', 'shape_hints.c',
                 'blind_spots.c', 'source_counts.c', 'units.c', 'verdict.c', 'wall_rate.c')

sources += files('advice/advice.c', 'advice/costs.c', 'advice/host_rules.c',
                 'advice/kernel_kinds.c', 'advice/kernel_rules.c', 'advice/rules.c',
                 'advice/step_time.c', 'advice/summary.c', 'further.c')
