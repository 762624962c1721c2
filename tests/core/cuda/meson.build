# The CUDA module on an emulated GPU: see docs/development/gpu-emulation.md.
# With FERRY_MODULES set to this folder, ferry uses it.
emulation_folder = meson.current_build_dir()

# Sanitisers lose track of stacks that are switched by hand.
emulation_options = {
  'include_directories': [root, include_directories('include')],
  'override_options': ['b_sanitize=none'],
  'gnu_symbol_visibility': 'hidden',
}
host_arguments = ['-fno-strict-aliasing', '-ffp-contract=off', '-Wno-missing-field-initializers']
# A GPU faults on a misaligned access, and x86 does not.
kernel_arguments = host_arguments + ['-g1', '-fsanitize=alignment,bounds', '-fsanitize-undefined-trap-on-error']

# It has NCCL's name so that the module, which is linked to it, finds it already loaded and never opens a real one.
emulator = shared_library('nccl',
  'emulator/cublaslt.cc', 'emulator/fibers.cc', 'emulator/gpus.cc', 'emulator/memory.cc', 'emulator/nccl.cc',
  'emulator/streams.cc',
  soversion: '2', cpp_args: host_arguments + ['-g1', '-O3'],
  dependencies: [dependency('threads'), cc.find_library('dl', required: false), cc.find_library('rt', required: false)],
  kwargs: emulation_options)

as_cpp = generator(find_program('as_cpp.sh'), output: '@BASENAME@.cc', arguments: ['@INPUT@', '@OUTPUT@', '@EXTRA_ARGS@'])
module_on_host = static_library('module_on_host', as_cpp.process(cuda_sources), cuda_support_sources,
  pic: true, cpp_args: kernel_arguments, kwargs: emulation_options)
# Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH, which may lead to the real NCCL.
module_options = emulation_options + {
  'link_args': '-Wl,--disable-new-dtags',
  'dependencies': cc.find_library('dl', required: false),
}
emulated_module = shared_library('ferry_cuda', link_whole: module_on_host, link_with: emulator, kwargs: module_options)

on_gpu = {
  'FERRY_MODULES': emulation_folder,
  'FERRY_EMULATION': emulation_folder,
  'FERRY_TEST_GPU': '0',
  'FERRY_EMU_CAPABILITY': '80',
  'FERRY': meson.project_build_root() / 'ferry',
}
ferry_on_gpu = {'depends': [ferry, emulated_module]} + slow_test_options

test('cuda_waits', files('test_waits.sh'), suite: 'cuda', kwargs: ferry_on_gpu)

# The rest spend their time in code that is not sanitised.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

test('cuda_rules', executable('test_rules', 'test_rules.cc', link_with: emulator, cpp_args: kernel_arguments,
    kwargs: module_options + {'dependencies': cmocka}),
  suite: 'cuda', kwargs: test_options)

foreach name, program : kernel_tests
  test('cuda_' + name, program, depends: emulated_module, env: on_gpu + {'FERRY_TEST_STRIDE': name == 'memory' ? '1' : '5'},
    suite: 'cuda', timeout: 300)
  test('cuda_all_' + name, program, depends: emulated_module, env: on_gpu, suite: 'long', timeout: 900)
endforeach

test('cuda_fp16', files('test_fp16.sh'), suite: 'cuda', kwargs: ferry_on_gpu)
test('cuda_published', files('test_published.sh'), suite: 'cuda', kwargs: ferry_on_gpu)
test('cuda_t5', files('test_t5.sh'), suite: 'cuda', kwargs: ferry_on_gpu)
test('cuda_trained_models', files('test_trained_models.sh'), suite: 'cuda', kwargs: ferry_on_gpu)
test('cuda_fixtures', files('test_fixtures.sh'), args: '20', suite: 'cuda', kwargs: ferry_on_gpu)

# The CPU's own tests of the fixtures, through a program that adds the options for a GPU.
as_on_cpu = ferry_on_gpu + {'env': on_gpu + {'FERRY': meson.project_source_root() / 'tests/gpu/on_gpu.sh',
  'FERRY_PROGRAM': on_gpu['FERRY'], 'FERRY_SKIP_CHECK': '1'}}
test('cuda_continued_fixtures', files('../../models/train/test_continued_fixtures.sh'), suite: 'long', kwargs: as_on_cpu)
foreach name : ['transformer', 'lstm']
  test('cuda_all_fixtures_' + name, files('../../models/translate/test_fixtures.sh'), args: name, suite: 'long', kwargs: as_on_cpu)
endforeach

# Mistakes that must be caught: the source, what sed does to it, the kernel test that fails, and how.
mistakes = {
  'deleted_barrier': ['rows.cu', '/^ *__syncthreads();$/d', 'rows', 'wrong values'],
  'read_out_of_bounds': ['rows.cu', 's/base + lane < args.rows.rows && //', 'rows', 'out of bounds: byte'],
  'wrong_leading_dimension': ['blas.cu', 's/matrix.rows, matrix.stride, type/matrix.rows, matrix.columns, type/', 'linear', 'wrong values'],
  'host_read': ['rows.cu', 's/^ *launch_by_quads(gpu_of(device), embed_kernel/if (args->ids[0] >= 0) &/', 'rows', 'the host touched device memory'],
  'missing_stream_wait': ['transfers.cu', 's/cudaStreamWaitEvent([^)]*)/cudaSuccess/', 'loss', 'emulated GPU: out of bounds'],
}
foreach name, mistake : mistakes
  # The linker takes from the archive only what the changed file does not define.
  module = shared_library(name, as_cpp.process(meson.project_source_root() / 'core/cuda' / mistake[0], extra_args: mistake[1]),
    link_with: [module_on_host, emulator], cpp_args: kernel_arguments + '-O1',
    kwargs: module_options + {'link_args': [module_options['link_args'], '-Wl,--undefined=ferry_cuda_module']})
  test('cuda_catches_' + name, files('test_mistake.sh'), args: [module, kernel_tests[mistake[2]], mistake[3]],
    suite: 'cuda', kwargs: test_options + {'env': {'FERRY_TEST_STRIDE': '5'}})
endforeach
