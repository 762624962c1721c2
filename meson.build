project('ferry', 'c', 'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')

# Without contraction, the compiler cannot change a result by fusing a multiply and an add in one place only.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-Wshadow', '-Wvla', '-Wformat=2', '-Wno-format-nonliteral',
  '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wno-missing-field-initializers', language: 'c')
# On Arm, a plain char is otherwise unsigned.
add_project_arguments('-fsigned-char', language: ['c', 'cpp'])

root = include_directories('.')

# In the Python package, the program, the library and the modules all lie in one folder.
is_wheel = get_option('wheel')
if is_wheel
  python = import('python').find_installation()
  module_folder = python.get_install_dir(pure: false) / 'ferry'
else
  module_folder = 'lib/ferry'
endif

# Each folder adds to these.
library_sources = []
library_parts = []
library_dependencies = [dependency('threads'), cc.find_library('m')]

foreach folder : [
  'core/base', 'core/io', 'core/cloud', 'core/compute', 'core/cpu', 'core/cuda', 'core/distributed',
  'tokenizers',
  'data/text', 'data/documents', 'data/alignment', 'data/cleaning', 'data/dataset', 'data/corpus',
  'data/dictionary', 'data/score',
  'models/network', 'models/check', 'models/search', 'models/formats', 'models/translate', 'models/train',
]
  subdir(folder)
endforeach

libferry = static_library('ferry', library_sources,
  include_directories: root, dependencies: library_dependencies, link_whole: library_parts)
libferry_dependency = declare_dependency(
  include_directories: root, dependencies: library_dependencies, link_with: libferry)

version_define = '-DFERRY_VERSION="@0@"'.format(meson.project_version())

# The public library takes what it needs from the static one, whose objects are position-independent. Its soname changes
# only if a program that was built with an earlier ferry.h would break.
subdir('models/api')
libferry_shared = shared_library('ferry', api_sources, c_args: version_define, dependencies: libferry_dependency,
  link_args: '-Wl,--version-script=' + api_exports, link_depends: api_exports,
  install: true, kwargs: is_wheel ? {'install_dir': module_folder} : {'install_dir': 'lib', 'soversion': '0'})

subdir('cmd')
# The sanitizers' tables hold so many pointers that relocating them takes half of a short command's time.
ferry = executable('ferry', command_sources, 'cmd/main.c', link_args: get_option('b_sanitize') == 'none' ? [] : '-no-pie',
  dependencies: [libferry_dependency, command_dependencies],
  install: true, install_dir: is_wheel ? module_folder : get_option('bindir'))

# Modules lie beside the program. The CUDA runtime is linked in, so only cuBLAS and the driver have to be there.
cuda_module = []
if nvcc.found()
  cuda_module = custom_target('ferry_cuda', input: cuda_objects, output: 'libferry_cuda.so',
    command: [nvcc, nvcc_link_flags, '@INPUT@', '-lcublasLt', '-o', '@OUTPUT@'],
    build_by_default: true, install: true, install_dir: module_folder)
endif

mpi = dependency('ompi-c', required: false, include_type: 'system')
mpi_module = []
if mpi.found()
  mpi_module = shared_module('ferry_mpi', 'core/distributed/mpi.c', include_directories: root, dependencies: mpi,
    gnu_symbol_visibility: 'hidden', install: true, install_dir: module_folder)
endif

if is_wheel
  subdir('packaging/python')
  subdir_done()
endif
subdir('packaging')

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  subdir('tests')
endif
