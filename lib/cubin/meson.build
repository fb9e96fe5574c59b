sources += files('blame.c', 'cubin.c', 'line_table.c', 'nvdisasm.c')
