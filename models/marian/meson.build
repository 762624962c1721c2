library_sources += files('description.c', 'export.c', 'hub.c', 'import.c', 'names.c')
