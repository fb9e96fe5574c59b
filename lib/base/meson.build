sources += files('alarm.c', 'arena.c', 'array.c', 'child.c', 'clock.c', 'elf_image.c', 'error.c', 'file.c',
                 'intern.c', 'json_writer.c',
                 'library.c', 'map.c', 'pool.c', 'proc.c', 'quantity.c', 'spelling.c', 'text.c', 'thread.c',
                 'utf8.c', 'watchdog.c', 'words.c')
