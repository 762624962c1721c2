# The program writes its own man page and completion, from its option tables.
documents = []
if meson.can_run_host_binaries()
  documents += custom_target('man_page', output: 'ferry.1', command: [ferry, 'help', '-man'], capture: true,
    install: true, install_dir: 'share/man/man1')
  documents += custom_target('completion', output: 'ferry', command: [ferry, 'help', '-bash'], capture: true,
    install: true, install_dir: 'share/bash-completion/completions')
endif
install_data('../LICENSE', install_dir: 'share/doc/ferry')
install_data('../models/api/ferry.h', install_dir: 'include')
configure_file(input: 'ferry.pc.in', output: 'ferry.pc', configuration: {'VERSION': meson.project_version()},
  install_dir: 'lib/pkgconfig')

# All that `meson install` copies, without the tests.
installed = [ferry, libferry_shared, documents, cuda_module, mpi_module]
alias_target('installable', installed)
