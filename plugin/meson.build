elements = [
  'background', 'blobs', 'custom', 'filter', 'flatfield', 'fromyuv', 'levels', 'morph', 'resize',
  'smooth', 'threshold', 'toyuv',
]

plugin_sources = files(
  'allocation.c', 'api.c', 'backends.c', 'base.c', 'calibration.c', 'caps.c', 'edits.c',
  'host_pool.c', 'layout.c', 'ledger.c', 'matrix.c', 'memory.c', 'metas.c', 'picture.c',
  'picture_png.c', 'picture_tiff.c', 'plugin.c', 'pool.c', 'region.c', 'settings.c', 'yuv.c',
)
foreach name : elements
  plugin_sources += files('elements' / name + '.c')
endforeach

# NVIDIA's decoders and encoders have their own kind of memory, whose API settled in 1.24.
gst_cuda = dependency('gstreamer-cuda-1.0', version: '>= 1.24', required: get_option('nvcodec').disable_auto_if(not nvcc.found()))
plugin_flags = []
plugin_dependencies = [glib, gstreamer, dependency('libpng'), dependency('libtiff-4', version: '>= 4.5')]
if gst_cuda.found()
  plugin_sources += files('nvcodec.c')
  plugin_flags += ['-DHAVE_NVCODEC', '-DGST_USE_UNSTABLE_API']
  plugin_dependencies += [gst_cuda, cuda_headers]
else
  plugin_sources += files('nvcodec_stub.c')
endif

plugin_core = static_library('plugin', plugin_sources,
  c_args: plugin_flags + ['-DPACKAGE="gst-cudagray"', '-DVERSION="@0@"'.format(meson.project_version())],
  include_directories: root,
  dependencies: plugin_dependencies,
  gnu_symbol_visibility: 'hidden',
)

plugin = shared_library('gstcudagray',
  link_whole: plugin_core,
  link_with: [cpu, cuda, ops],
  dependencies: plugin_dependencies,
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)
