# Each area adds its programs to this dictionary: name to sources.
unit_tests = {}
foreach area : ['base', 'select', 'metrics', 'analysis', 'diagnose', 'format', 'record', 'origins']
  subdir(area)
endforeach

foreach name, files : unit_tests
  test(name, executable('test-' + name, files, dependencies: internal_dep), suite: 'unit')
endforeach
