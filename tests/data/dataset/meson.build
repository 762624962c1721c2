foreach name : ['augment', 'batcher', 'dataset', 'text_noise']
  test('dataset_' + name, executable('test_' + name, 'test_' + name + '.c', link_with: sample_data, dependencies: test_support),
    suite: 'dataset', kwargs: test_options)
endforeach
