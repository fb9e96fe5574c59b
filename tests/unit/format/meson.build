foreach name : ['csv', 'events', 'load', 'locale', 'schema', 'table']
  unit_tests += {'format-' + name: files(name + '.c', 'sample.c')}
endforeach

# These make a function of glibc's fail.
foreach name, wrap : {'save': '--wrap=write', 'no_memory': '--wrap=calloc,--wrap=realloc'}
  program = executable('test-format-' + name, name + '.c', 'sample.c', link_args: '-Wl,' + wrap,
                       dependencies: internal_dep)
  test('format-' + name, program, suite: 'unit')
endforeach

benchmark('format-scale',
          executable('bench-format-scale', 'scale.c', 'sample.c', dependencies: internal_dep),
          timeout: 300)
