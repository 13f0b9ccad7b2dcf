project('gst-cudagray', 'c',
  version: '0.2.0',
  license: ['MIT', 'CC0-1.0', 'Apache-2.0'], # the last two are of colour tables
  meson_version: '>= 0.61',
  default_options: ['c_std=c2x', 'buildtype=release', 'warning_level=2'], # c2x is C23 to Meson 0.61
)

cc = meson.get_compiler('c')
if not cc.version().version_compare(cc.get_id() == 'gcc' ? '>= 16' : '>= 22')
  error('This needs GCC 16 or Clang 22, but the C compiler is @0@ @1@. Name another in CC.'.format(cc.get_id(), cc.version()))
endif
add_project_arguments(
  '-D_GNU_SOURCE',
  '-Wno-unused-parameter', # GObject fixes the signatures of its callbacks
  '-Wno-missing-field-initializers',
  '-ffp-contract=off', # the backends must round alike
  '-fno-math-errno', '-fno-trapping-math', # lets gcc vectorise a choice between floats; no result changes
  language: 'c',
)

root = include_directories('.')
glib = [dependency('glib-2.0', version: '>= 2.68'), dependency('threads'), cc.find_library('m')]
with_gstreamer = get_option('gstreamer')
gstreamer = []
foreach name : with_gstreamer ? ['gstreamer', 'gstreamer-base', 'gstreamer-video'] : []
  gstreamer += dependency(name + '-1.0', version: '>= 1.20')
endforeach
version_flag = '-DVERSION="@0@"'.format(meson.project_version())

# Each name is cpu/NAME.c and cuda/NAME.cu, compiled once per depth.
kernel_files = [
  'align/frames', 'align/match',
  'background/surface',
  'color/color',
  'convolve/canny', 'convolve/gradient', 'convolve/linear',
  'equalize/clahe', 'equalize/global',
  'flood/flood',
  'fused/bit_mask',
  'geometry/crop', 'geometry/resize', 'geometry/warp',
  'histogram/statistics',
  'mask/border', 'mask/distance',
  'math/math',
  'morph/lines', 'morph/morph_rect', 'morph/morph_taps',
  'point/point',
  'regions/regions', 'regions/selection',
  'sensor/defects', 'sensor/unpack',
  'smooth/gaussian', 'smooth/median', 'smooth/window',
  'stats/distributions', 'stats/tile_sums',
  'spots/levels', 'spots/list',
  'temporal/temporal',
]
depths = ['8', '16']

subdir('core')
subdir('io')
subdir('ops')
subdir('cpu')
subdir('cuda')
subdir('api')
subdir('python')
if with_gstreamer
  subdir('plugin')
  subdir('pipelines')
  gst_check = dependency('gstreamer-check-1.0', required: get_option('tests'))
  if gst_check.found()
    subdir('tests')
    subdir('tests/python')
  endif
endif

summary('CUDA architectures', nvcc.found() ? cuda_archs : 'none')
