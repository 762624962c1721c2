# For ./run interop.
executable('logits', 'logits.c', dependencies: libferry_dependency)
hub_mock = executable('hub_mock', 'hub_mock.c', include_directories: root)

foreach name : ['import', 'hub', 'names', 'fine_tuning']
  test('marian_' + name, files('test_@0@.sh'.format(name)), depends: [ferry, hub_mock], suite: 'marian',
    kwargs: test_options)
endforeach
