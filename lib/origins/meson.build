sources += files('addr2line.c', 'aten_names.c', 'call_paths.c', 'elf.c', 'graph_nodes.c',
                 'issuers.c', 'libdw.c', 'native_frames.c', 'native_stack.c', 'python.c',
                 'python_code.c', 'python_lines.c', 'python_stack.c', 'store.c', 'symbolizer.c',
                 'torch_modules.c', 'torch_observer.c', 'torch_records.c')
