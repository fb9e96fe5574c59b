sources += files('automaton.c', 'collectives.c', 'device.c', 'kernel_id.c', 'lookahead.c',
                 'pattern.c', 'range_expr.c', 'regex.c', 'selector.c', 'syntax.c')
sources += files('demangle/expressions.c', 'demangle/names.c', 'demangle/reader.c',
                 'demangle/types.c')
