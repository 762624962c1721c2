test('doctor_self_check', executable('test_check', 'test_check.c', dependencies: test_support),
  suite: 'doctor', kwargs: test_options)

# What links with this asks the loader for a library that no machine has.
stale_module = shared_library('stale', 'stale.c', include_directories: root, link_args: '-Wl,-soname,libabsent.so.1')

# The first is loaded before a sanitizer's runtime, and into programs that have none.
fake_machine = [
  shared_module('nodes', 'nodes.c', c_args: '-fno-sanitize=all', link_args: '-fno-sanitize=all',
    dependencies: cc.find_library('dl', required: false)),
  shared_library('nvidia-ml', 'nvml.c', soversion: '1'),
  shared_module('needy', 'needy.c', link_with: stale_module),
  stale_module,
  ferry,
]

test('doctor_no_gpu', files('test_no_gpu.sh'), depends: fake_machine, suite: 'doctor', kwargs: slow_test_options)
test('doctor_gpus', files('test_gpus.sh'), depends: [fake_machine, emulated_module], suite: 'doctor', kwargs: slow_test_options)
if nvcc.found()
  test('doctor_real_module', files('test_real_module.sh'), depends: [fake_machine, cuda_module],
    suite: 'doctor', kwargs: slow_test_options)
endif
