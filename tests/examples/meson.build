foreach name : ['colab', 'ec2', 'estimator', 'corpus']
  test('examples_' + name, files('test_@0@.sh'.format(name)), depends: [ferry, faults, metadata_mock], suite: 'examples',
    kwargs: slow_test_options)
endforeach
