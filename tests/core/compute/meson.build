kernel_rig = static_library('kernel_rig', 'rig.c', dependencies: test_support)
kernel_tests = {}

foreach name : ['attention', 'choose', 'linear', 'loss', 'memory', 'rows', 'update']
  program = executable('test_' + name, 'test_' + name + '.c',
    link_with: kernel_rig, dependencies: [test_support, cc.find_library('dl', required: false)])
  kernel_tests += {name: program}
  test('compute_' + name, program, suite: 'compute', kwargs: slow_test_options)
endforeach

int8_test = executable('test_int8', 'test_int8.c', dependencies: test_support)
test('compute_int8', int8_test, suite: 'compute', kwargs: test_options)
test('compute_arena', executable('test_arena', 'test_arena.c', dependencies: test_support),
  suite: 'compute', kwargs: test_options)
