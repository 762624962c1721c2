foreach name : ['colab', 'ec2', 'estimator', 'corpus']
  test('example_' + name, files('test_@0@.sh'.format(name)), depends: [ferry, faults, metadata_mock], suite: 'examples',
    kwargs: test_options)
endforeach
