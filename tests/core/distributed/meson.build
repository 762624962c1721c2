distance = executable('distance', 'distance.c', dependencies: libferry_dependency)
distributed_tools = [ferry, distance, metadata_mock, mpi_module]

foreach name : ['mpi', 'mpi_stops']
  test('distributed_' + name, files('test_@0@.sh'.format(name)), depends: distributed_tools, suite: 'distributed', kwargs: slow_test_options)
endforeach
test('distributed_all_mpi_stops', files('test_mpi_stops.sh'), args: 'all', depends: distributed_tools, suite: 'long', kwargs: slow_test_options)
test('distributed_hosts', files('test_hosts.sh'), depends: distributed_tools, suite: 'long', kwargs: slow_test_options)

test('distributed_gpus', files('test_gpus.sh'), suite: 'distributed', kwargs: ferry_on_gpu + {'depends': [distributed_tools, emulated_module]})
test('distributed_buckets', executable('test_buckets', 'test_buckets.c', link_with: model_rig, dependencies: test_support),
  suite: 'distributed', kwargs: test_options)
test_gpu_group = executable('test_gpu_group', 'test_gpu_group.c', dependencies: test_support)
test('distributed_gpu_group', test_gpu_group, depends: emulated_module, env: on_gpu, suite: 'distributed', timeout: 300)
test('distributed_lost_gpu', executable('test_lost_gpu', 'test_lost_gpu.c', dependencies: test_support),
  depends: emulated_module, env: on_gpu + {'FERRY_EMU_GPUS': '2'}, suite: 'distributed', timeout: 300)
