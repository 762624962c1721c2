api_test = executable('test_api', 'test_api.c', link_with: libferry_shared, dependencies: test_support)
test('api', api_test, depends: ferry, suite: 'api', kwargs: test_options)
api_memory_test = executable('test_out_of_memory', 'test_out_of_memory.c', dependencies: test_support,
  objects: libferry_shared.extract_all_objects(recursive: false), link_args: '-Wl,--wrap=calloc,--wrap=reallocarray')
test('api_out_of_memory', api_memory_test, suite: 'api', kwargs: test_options)
# A sanitised library cannot be loaded into a Python that is not.
if get_option('b_sanitize') == 'none'
  test('api_python', files('test_python.sh'), depends: [ferry, libferry_shared], suite: 'api', kwargs: test_options)
endif

long_api_options = test_options + {'suite': 'long', 'depends': ferry, 'timeout': 3600}
test('api_thousand_opens', api_test, args: '1000', kwargs: long_api_options)
test('api_every_allocation', api_memory_test, args: '1', kwargs: long_api_options)
test('api_threads', files('test_threads.sh'), is_parallel: false, kwargs: long_api_options)
