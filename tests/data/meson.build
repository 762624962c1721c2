sample_data = static_library('sample_data', 'sample.c', dependencies: test_support)
