test('gpu_check', files('test_gpu_check.sh'), depends: [ferry, kernel_tests['loss'], test_gpu_group, emulated_module],
  suite: 'gpu', kwargs: slow_test_options)
test('gpu_cuda_12', files('test_cuda12.sh'), depends: ferry, suite: 'long', kwargs: slow_test_options + {'timeout': 1800})
