foreach name : ['recorder', 'gaps', 'idle']
  test(name, executable('test-' + name, name + '.c', 'recording.c', dependencies: internal_dep,
                        link_args: '-Wl,--wrap=gp_device_get'), suite: 'unit')
endforeach
