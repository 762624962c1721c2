cuda_sources = files(
  'attention.cu',
  'blas.cu',
  'cached_attention.cu',
  'choose.cu',
  'collective.cu',
  'gpu.cu',
  'linear.cu',
  'loss.cu',
  'lstm.cu',
  'module.cu',
  'muon.cu',
  'norm.cu',
  'rows.cu',
  'transfers.cu',
  'update.cu',
)
# The module needs nothing from the program that loads it.
cuda_support_sources = files('../base/caller.c', '../base/error.c', '../base/memory.c')

nvcc = find_program(get_option('nvcc') == '' ? ['nvcc', '/usr/local/cuda/bin/nvcc'] : get_option('nvcc'),
  required: get_option('cuda'))
if not nvcc.found()
  subdir_done()
endif

# Machine code for each generation that this toolkit knows. PTX serves any later GPU, so that of the first will do.
known_architectures = run_command(nvcc, '--list-gpu-arch', check: true).stdout().split()
nvcc_flags = ['-std=c++17', '-O3', '-Xfatbin=-compress-all', '-I' + meson.project_source_root(),
  '-Xcompiler=-fPIC,-fvisibility=hidden,-fno-exceptions,-Wall,-Wextra,-Wno-missing-field-initializers']
foreach architecture : get_option('card_architectures')
  if 'compute_' + architecture in known_architectures
    nvcc_flags += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
  endif
endforeach
nvcc_flags += '-gencode=arch=compute_@0@,code=compute_@0@'.format(get_option('card_architectures')[0])
if get_option('werror')
  nvcc_flags += ['-Werror=all-warnings', '-Xcompiler=-Werror']
endif

# The toolkit's cuBLAS need not be where the system looks.
toolkit = import('fs').parent(import('fs').parent(nvcc.full_path()))
nvcc_link_flags = ['-shared', '-Xlinker=--no-undefined,--exclude-libs=ALL,--enable-new-dtags',
  '-Xlinker=-rpath=' + ':'.join([toolkit / 'lib64', toolkit / 'lib', '/usr/local/cuda/lib64'])]

compile_cuda = generator(nvcc, output: '@BASENAME@.o', depfile: '@BASENAME@.d',
  arguments: nvcc_flags + ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
compile_support = generator(nvcc, output: '@BASENAME@.o', depfile: '@BASENAME@.d',
  arguments: ['-O2', '-D_GNU_SOURCE', '-I' + meson.project_source_root(), '-Xcompiler=-fPIC,-fvisibility=hidden',
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
cuda_objects = [compile_cuda.process(cuda_sources), compile_support.process(cuda_support_sources)]
