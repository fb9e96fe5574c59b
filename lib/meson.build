sources = []
foreach module : ['base', 'model', 'cubin', 'cuda', 'select', 'estimate', 'metrics', 'analysis',
                  'format', 'ranges', 'origins', 'diagnose', 'options', 'record', 'collect',
                  'session', 'live', 'nvtx', 'doctor', 'api']
  subdir(module)
endforeach

private_include = include_directories('.', 'cuda/shim')
glibc = [dependency('threads'), cc.find_library('dl'), cc.find_library('m')]

# Unit tests link this archive, so that the shared library exports nothing for their sake.
# Without semantic interposition the compiler may inline a function that has external linkage.
archive = static_library('gpuprof-internal', sources, pic: true,
                         c_args: '-fno-semantic-interposition',
                         include_directories: [public_include, private_include],
                         dependencies: [cuda_headers, glibc])
internal_dep = declare_dependency(link_with: archive,
                                  include_directories: [public_include, private_include],
                                  dependencies: glibc)

link_args = [
  '-Wl,--version-script=' + meson.current_source_dir() / 'gpuprof.map',
  # Calls to our own public functions never land in another copy of the library.
  '-Wl,-Bsymbolic-functions',
  # CUPTI and NVTX keep pointers to our functions, so dlclose must leave them mapped.
  '-Wl,-z,nodelete',
]

# A wheel holds no symbolic links, so its library has the full name and no others.
if get_option('wheel')
  placement = {'name_suffix': 'so.1', 'install_dir': python.get_install_dir() / 'gpuprof'}
else
  placement = {'soversion': '1'}
endif

libgpuprof = shared_library('gpuprof', link_whole: archive, dependencies: glibc,
                            link_args: link_args, link_depends: 'gpuprof.map',
                            install: true, kwargs: placement)
gpuprof_dep = declare_dependency(link_with: libgpuprof, include_directories: public_include)
