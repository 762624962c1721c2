test('gpu_check', files('test_gpu_check.sh'), depends: [ferry, kernel_tests['loss']], suite: 'gpu', kwargs: test_options)
