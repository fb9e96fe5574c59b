sources += files('gap_hints.c', 'idle_message.c', 'judge.c', 'kernel_label.c', 'kernel_operation.c',
                 'median.c', 'ranking.c', 'shape_hints.c', 'verdict.c')
