api_sources = files('channel.c', 'document_job.c', 'job.c', 'options.c', 'result.c', 'worker.c')
api_exports = meson.current_source_dir() / 'exports.map'
