foreach name : ['ncu_name', 'pattern', 'range_expr', 'selector']
  unit_tests += {'select-' + name: files(name + '.c')}
endforeach
