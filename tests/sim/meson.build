sim_include = include_directories('.')
sim_options = {
  'include_directories': [sim_include, include_directories('../../lib/cuda/shim')],
  'dependencies': [cuda_headers, glibc],
  # The headers declare only one version of each function, and deprecate some.
  'c_args': ['-Wno-missing-prototypes', '-Wno-deprecated-declarations',
             '-DREAL_CUPTI="@0@"'.format(real_cupti)],
  'link_args': ['-Wl,-Bsymbolic-functions', '-Wl,-z,nodelete'],
}

sim_driver = shared_library('cuda', 'driver/contexts.c', 'driver/devices.c', 'driver/events.c',
                            'driver/graphs.c', 'driver/kernels.c', 'driver/machine.c',
                            'driver/memory.c', 'driver/nodes.c', 'driver/work.c',
                            soversion: '1', kwargs: sim_options)
sim_cupti = shared_library('cupti', 'cupti/activity.c', 'cupti/callbacks.c', 'cupti/counters.c',
                           'cupti/host.c', 'cupti/image.c', 'cupti/pc_sampling.c',
                           'cupti/ranges.c', 'cupti/sampling.c',
                           link_with: sim_driver, kwargs: sim_options)

# For a test that runs against the stand-ins: test(..., env: sim_env, depends: sim_libraries)
sim_libraries = [sim_driver, sim_cupti]
sim_env = {'GPUPROF_LIBCUDA': sim_driver.full_path(), 'GPUPROF_LIBCUPTI': sim_cupti.full_path(),
           'GPUPROF_SYSROOT': meson.current_build_dir()}

# For a test of the suite `threads`: small buffers keep CUPTI's delivery thread busy.
sim_threads_env = sim_env + {'GPUPROF_SIM_BUFFER_RECORDS': '8'}

if real_cupti != ''
  nvperf = import('fs').parent(real_cupti) / 'libnvperf_host.so'
  sim_libraries += custom_target(output: 'libnvperf_host.so', build_by_default: true,
                                 command: ['ln', '-sf', nvperf, '@OUTPUT@'])
endif
