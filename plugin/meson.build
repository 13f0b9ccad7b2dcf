plugin_sources = files(
  'api.c', 'base.c', 'buffers.c', 'caps.c', 'joining.c', 'layout.c', 'messages.c', 'metas.c',
  'api_results.c', 'report.c', 'results_meta.c',
  'camera/grayunpack.c', 'camera/rows.c',
  'gate.c',
  'masks.c', 'yuv/color.c',
  'keep.c', 'kept.c', 'recall.c', 'sizing.c', 'skipping.c',
  'plugin.c', 'properties.c', 'status.c', 'work.c',
  'files/filesink.c', 'files/start_settings.c',
  'memory/allocation.c', 'memory/host_pool.c', 'memory/memory.c', 'memory/pool.c', 'memory/promise.c',
  'memory/registered.c',
  'files/filesrc.c', 'files/lookahead.c',
  'pair/graypair.c', 'pair/intake.c', 'pair/matcher.c', 'pair/meeting.c',
  'yuv/fromyuv.c', 'yuv/luma.c', 'yuv/toyuv.c', 'yuv/yuv.c',
)

# NVIDIA's decoders and encoders have their own kind of memory, whose API settled in 1.24.
gst_cuda = dependency('gstreamer-cuda-1.0', version: '>= 1.24', required: get_option('nvcodec').disable_auto_if(not nvcc.found()))
plugin_flags = []
plugin_dependencies = [glib, gstreamer]
if gst_cuda.found()
  plugin_sources += files('yuv/nvcodec.c')
  plugin_flags += ['-DHAVE_NVCODEC', '-DGST_USE_UNSTABLE_API']
  plugin_dependencies += [gst_cuda, cuda_headers, cc.find_library('dl')]
else
  plugin_sources += files('yuv/nvcodec_stub.c')
endif

gst_analytics = dependency('gstreamer-analytics-1.0', required: get_option('analytics'))
plugin_sources += files(gst_analytics.found() ? 'detections.c' : 'detections_stub.c')
plugin_dependencies += gst_analytics

plugin_core = static_library('plugin', plugin_sources,
  c_args: plugin_flags + ['-DPACKAGE="gst-cudagray"', version_flag],
  include_directories: root,
  dependencies: plugin_dependencies,
  gnu_symbol_visibility: 'hidden',
)

plugin = shared_library('gstcudagray',
  link_whole: plugin_core,
  link_with: library,
  dependencies: plugin_dependencies,
  install: true,
  install_rpath: '$ORIGIN/..',
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)
