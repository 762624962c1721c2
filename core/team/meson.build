library_sources += files('exchange.c', 'forked.c', 'team.c', 'watch.c')
