test('train_training_rules', executable('test_training_rules', 'test_training_rules.c', link_with: model_rig, dependencies: test_support),
  suite: 'train', kwargs: test_options)

test('train_plan', executable('test_plan', 'test_plan.c', dependencies: test_support), suite: 'train', kwargs: test_options)

muon_test = executable('test_muon_update', 'test_muon_update.c', dependencies: test_support)
test('train_muon_update', muon_test, suite: 'train', kwargs: test_options)
if get_option('b_sanitize') == 'none'
  test('cuda_muon', muon_test, depends: emulated_module, env: on_gpu, suite: 'cuda', timeout: 300)
endif

foreach name : ['adafactor', 'best', 'both_directions', 'consistency', 'continued_fixtures', 'defaults', 'freezing', 'learning', 'muon', 'new_vocab', 'recipe', 'resume', 'saved_files', 'stopping', 'time_budget']
  test('train_' + name, files('test_' + name + '.sh'), depends: ferry, suite: 'train', kwargs: test_options)
endforeach

test('train_openblas', files('test_openblas.sh'), args: shared_module('mock_openblas', 'mock_openblas.c'),
  depends: ferry, suite: 'train', kwargs: test_options)
