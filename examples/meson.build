executable('doctor', 'doctor.c', dependencies: gpuprof_dep)

# Not by default, since nvcc is slow: `ninja examples/saxpy`. They hold PTX for every GPU since Turing.
nvcc = find_program('nvcc', required: false)
foreach name : nvcc.found() ? ['analyze', 'benchmark', 'nvtx_ranges', 'saxpy', 'transpose'] : []
  custom_target(name, input: name + '.cu', output: name, depends: libgpuprof,
                command: [nvcc, '-O2', '-g', '-lineinfo', '-arch=sm_75', '@INPUT@', '-o', '@OUTPUT@',
                          '-I' + meson.project_source_root() / 'include',
                          '-L' + meson.project_build_root() / 'lib', '-lgpuprof',
                          '-Xlinker=-rpath=$ORIGIN/../lib'])
endforeach
