project('gpuprof', 'c', meson_version: '>=1.0.1',
        version: run_command('sed', '-n', 's/^#define GPUPROF_VERSION_STRING "\\(.*\\)"$/\\1/p',
                             files('include/gpuprof/status.h'), check: true).stdout().strip(),
        default_options: ['c_std=c11', 'warning_level=3', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
if host_machine.system() != 'linux'
  error('libgpuprof runs on Linux only. On Windows, build and use it inside WSL2.')
endif

add_project_arguments(
  '-D_GNU_SOURCE', '-DGP_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wdouble-promotion', '-Wduplicated-cond', '-Wformat=2', '-Wimplicit-fallthrough',
    '-Wlogical-op', '-Wmissing-prototypes', '-Wold-style-definition', '-Wshadow',
    '-Wstrict-prototypes', '-Wundef', '-Wvla', '-Wwrite-strings',
    '-Werror=implicit-function-declaration', '-Wno-format-nonliteral', '-Wno-overlength-strings'),
  language: 'c')

if get_option('wheel')
  python = import('python').find_installation(pure: false)
else
  python = find_program('python3')
endif

find_cuda = [python, files('tools/find_cuda.py')]
found = run_command(find_cuda, 'headers', get_option('nvidia_path'), check: false)
if found.returncode() != 0
  error(found.stderr())
endif
cuda_origin = found.stdout().split('\n')[0]
cuda_include = []
foreach line : found.stdout().strip().split('\n')
  if line != cuda_origin
    # Not include_directories(), which refuses a virtual environment inside the source tree.
    cuda_include += '-isystem' + line
  endif
endforeach
cuda_headers = declare_dependency(compile_args: cuda_include)
summary('NVIDIA headers', cuda_origin)

public_include = include_directories('include')
subdir('lib')
meson.override_dependency('gpuprof', gpuprof_dep)

if get_option('wheel')
  install_subdir('bindings/python/gpuprof', install_dir: python.get_install_dir(),
                 install_tag: 'python-runtime')
  python.install_sources('bindings/python/pytest_gpuprof.py', pure: false)
else
  subdir('packaging')
endif

foreach part : ['tests', 'examples']
  if get_option(part).disable_auto_if(meson.is_subproject() or get_option('wheel')).allowed()
    subdir(part)
  endif
endforeach
