sources += files('automaton.c', 'collectives.c', 'device.c', 'kernel_id.c', 'pattern.c',
                 'range_expr.c', 'regex.c', 'selector.c', 'syntax.c')
