driver = shared_library('cuda', 'driver.c', soversion: '1')
test('install_cuda_choice', files('test_cuda_choice.sh'), depends: [fake_machine, driver, emulated_module],
  suite: 'install', kwargs: test_options)
test('install_documents', files('test_documents.sh'), depends: ferry, suite: 'install', kwargs: test_options)

# A sanitised program is not one to hand out.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

test('install', files('test_install.sh'), depends: installed, suite: 'install', kwargs: test_options)
test('install_library', files('test_library.sh'), depends: installed, suite: 'install', kwargs: test_options)
test('install_package', files('test_package.sh'), args: nvcc.found() ? nvcc.full_path() : [], depends: installed,
  suite: 'install', kwargs: test_options)
foreach name : ['wheel', 'pip_from_git']
  test('install_' + name, files('test_@0@.sh'.format(name)), depends: [ferry, hub_mock], suite: 'long',
    kwargs: test_options + {'timeout': 3600})
endforeach
foreach name : ['from_clone', 'bare_root']
  test('install_' + name, files('test_@0@.sh'.format(name)), suite: 'long', kwargs: test_options + {'timeout': 3600})
endforeach
foreach release : ['bookworm', 'trixie']
  test('install_fresh_' + release, files('test_fresh_root.sh'), args: release, suite: 'long', is_parallel: false,
    kwargs: test_options + {'timeout': 7200})
endforeach
