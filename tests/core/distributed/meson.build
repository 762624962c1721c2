distance = executable('distance', 'distance.c', dependencies: libferry_dependency)
team_tools = [ferry, distance, metadata_mock, mpi_module]

foreach name : ['mpi', 'mpi_stops']
  test('team_' + name, files('test_@0@.sh'.format(name)), depends: team_tools, suite: 'team', kwargs: test_options)
endforeach
test('team_all_mpi_stops', files('test_mpi_stops.sh'), args: 'all', depends: team_tools, suite: 'long', kwargs: test_options)
test('team_hosts', files('test_hosts.sh'), depends: team_tools, suite: 'long', kwargs: test_options)

test('team_cards', files('test_gpus.sh'), suite: 'team', kwargs: ferry_on_card + {'depends': [team_tools, emulated_module]})
test('team_buckets', executable('test_buckets', 'test_buckets.c', link_with: model_rig, dependencies: test_support),
  suite: 'team', kwargs: test_options)
test_gpu_group = executable('test_gpu_group', 'test_gpu_group.c', dependencies: test_support)
test('team_circle', test_gpu_group, depends: emulated_module, env: on_card, suite: 'team', timeout: 300)
test('team_lost_card', executable('test_lost_gpu', 'test_lost_gpu.c', dependencies: test_support),
  depends: emulated_module, env: on_card + {'FERRY_EMU_CARDS': '2'}, suite: 'team', timeout: 300)
