test('self_check', executable('test_check', 'test_check.c', dependencies: test_support), suite: 'doctor', kwargs: test_options)
