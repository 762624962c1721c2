# The CUDA module on an emulated card: see docs/gpu-emulation.md. With FERRY_MODULES set to this folder, ferry uses it.
emulation_folder = meson.current_build_dir()

# Sanitisers lose track of stacks that are switched by hand.
emulation_options = {
  'include_directories': [root, include_directories('include')],
  'override_options': ['b_sanitize=none'],
  'gnu_symbol_visibility': 'hidden',
}
host_arguments = ['-fno-strict-aliasing', '-ffp-contract=off', '-Wno-missing-field-initializers']
# A card faults on a misaligned access, and x86 does not.
kernel_arguments = host_arguments + ['-g1', '-fsanitize=alignment,bounds', '-fsanitize-undefined-trap-on-error']

# It has NCCL's name so that the module, which is linked to it, finds it already loaded and never opens a real one.
emulator = shared_library('nccl',
  'emulator/cards.cc', 'emulator/cublaslt.cc', 'emulator/fibers.cc', 'emulator/memory.cc', 'emulator/nccl.cc',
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
