# The shim is loaded before a sanitizer's runtime, and into programs that have none.
faults = shared_module('faults', 'faults.c', include_directories: root,
  c_args: ['-U_FORTIFY_SOURCE', '-fno-sanitize=all'], link_args: '-fno-sanitize=all',
  dependencies: cc.find_library('dl', required: false))
metadata_mock = executable('metadata_mock', 'metadata_mock.c', include_directories: root)
tools = [ferry, faults, metadata_mock]

foreach name : ['kills', 'stops', 'spot', 'equivalence', 'failing_saves', 'mounts', 'translate', 'preprocess']
  test('survival_' + name, files('test_@0@.sh'.format(name)), depends: tools, suite: 'survival', kwargs: slow_test_options)
endforeach

test('survival_200_kills', files('test_kills.sh'), args: '200', depends: tools, suite: 'long', kwargs: slow_test_options)
test('survival_every_failing_save', files('test_failing_saves.sh'), args: ['EIO', 'ENOSPC', 'ENOTCONN'], depends: tools,
  suite: 'long', kwargs: slow_test_options)
test('survival_real_mount', files('test_real_mount.sh'), depends: tools, suite: 'long', kwargs: slow_test_options)
