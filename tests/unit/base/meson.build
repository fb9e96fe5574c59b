foreach name : ['containers', 'demangle', 'file', 'json_writer', 'text', 'thread']
  unit_tests += {'base-' + name: files(name + '.c')}
endforeach
