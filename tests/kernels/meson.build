kernel_rig = static_library('kernel_rig', 'rig.c', dependencies: test_support)

foreach name : ['attention', 'choose', 'linear', 'loss', 'memory', 'rows', 'update']
  test('kernels_' + name, executable('test_' + name, 'test_' + name + '.c', link_with: kernel_rig, dependencies: test_support),
    suite: 'kernels', kwargs: test_options)
endforeach
