library_sources += files('description.c', 'export.c', 'hub.c', 'hub_settings.c', 'import.c', 'names.c')
