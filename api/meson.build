api_library = shared_library('gstgray-1.0', 'gray.c',
  include_directories: root,
  dependencies: gstreamer,
  version: '0.1.0',
  install: true,
)
api = declare_dependency(link_with: api_library, include_directories: '.', dependencies: gstreamer)

install_headers('gst/gray/gray.h', 'gst/gray/view.cuh', subdir: 'gstreamer-1.0/gst/gray')
import('pkgconfig').generate(api_library,
  name: 'gst-cudagray',
  filebase: 'gst-cudagray',
  description: 'Gray video frames on the GPU, from and for GStreamer pipelines',
  subdirs: 'gstreamer-1.0',
  requires: ['gstreamer-1.0', 'gstreamer-video-1.0'],
)
