unit_tests += {'totals': files('totals.c')}

foreach name : ['verdicts', 'hints', 'occupancy']
  unit_tests += {name: files(name + '.c', 'fixture.c')}
endforeach

test('metric-docs', executable('test-metric-docs', 'docs.c', dependencies: internal_dep),
     args: files('../../../docs/metrics.md'), suite: 'unit')

# These read the catalogue of NVIDIA's own CUPTI. Run by hand, they take any GPUPROF_LIBCUPTI.
foreach name : ['catalog', 'chips', 'derive']
  test(name, executable('test-' + name, name + '.c', dependencies: internal_dep),
       env: {'GPUPROF_LIBCUPTI': real_cupti}, suite: 'unit', timeout: 120)
endforeach
