sources += files('arena.c', 'array.c', 'clock.c', 'error.c', 'file.c', 'intern.c', 'json_writer.c',
                 'map.c', 'proc.c', 'spelling.c', 'text.c', 'thread.c', 'utf8.c', 'watchdog.c',
                 'words.c')
