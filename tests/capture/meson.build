program_include = [include_directories('.', '../unit'), sim_include]
program_dep = declare_dependency(
  link_with: static_library('program', 'program.c',
                            c_args: '-DHAS_CATALOGUE=@0@'.format((real_cupti != '').to_int()),
                            include_directories: [program_include, public_include],
                            dependencies: cuda_headers),
  include_directories: program_include, dependencies: glibc)

foreach name : ['environment', 'nvtx', 'nvtx_payload', 'profiler', 'range_cap', 'range_threads']
  test('capture-' + name,
       executable('capture-' + name, name + '.c',
                  dependencies: [program_dep, gpuprof_dep, cuda_headers]),
       env: sim_env, depends: sim_libraries, timeout: name == 'range_cap' ? 120 : 30,
       suite: name == 'range_threads' ? ['capture', 'threads'] : ['capture'])
endforeach

origins = executable('capture-origins', 'origins.c', c_args: '-g',
                     dependencies: [program_dep, gpuprof_dep])
foreach reader : ['libdw', 'addr2line', 'neither']
  test('capture-origins-' + reader, origins, args: reader, env: sim_env, depends: sim_libraries,
       suite: 'capture')
endforeach

# The one row that gives the collector of stopwatch.c a mode.
modes_with_stopwatch = configure_file(
  input: '../../lib/collect/modes.c', output: 'modes_with_stopwatch.h', capture: true,
  command: ['sed', '/^    {"exact"/i {"stopwatch", .collectors = {&stopwatch}},', '@INPUT@'])
test('capture-stopwatch',
     executable('capture-stopwatch', 'stopwatch.c', dependencies: [program_dep, internal_dep]),
     env: sim_env, depends: sim_libraries, suite: 'capture')
