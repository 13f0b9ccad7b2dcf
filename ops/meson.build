kernel_table = files('kernels.c')
subdir('custom')

# The core, the readers and the operations. The plugin calls them too, so they are not hidden.
ops = static_library('ops',
  core_sources, io_sources, 'operations.c',
  'align/grayalign.c', 'align/drift.c',
  'background/graybackground.c', 'background/background.c',
  'convolve/grayconvolve.c', 'convolve/linear.c', 'convolve/spectra.c',
  custom_sources,
  'fused/bit_morph.c', 'fused/mask_fusion.c',
  'geometry/grayresize.c', 'geometry/resize.c',
  'histogram/graylevels.c', 'histogram/graythreshold.c', 'histogram/query.c',
  'kept/graykeep.c',
  'mask/graymask.c', 'mask/distance.c',
  'math/graymath.c', 'math/method.c', 'math/operand.c',
  'morph/graymorph.c', 'morph/columns.c', 'morph/mask.c', 'morph/morph.c', 'morph/shape.c',
  'morph/taps.c',
  'point/grayfilter.c', 'point/grayflatfield.c', 'point/calibration.c', 'point/capture.c',
  'regions/grayblobs.c', 'regions/columns.c', 'regions/regions.c', 'regions/selection.c',
  'regions/seeded.c', 'regions/strips.c',
  'smooth/graysmooth.c', 'smooth/gaussian.c',
  'stats/graystats.c', 'stats/columns.c', 'stats/layout.c',
  'spots/grayspots.c', 'spots/spots.c',
  'temporal/graytemporal.c', 'temporal/block.c', 'temporal/history.c', 'temporal/host_memory.c',
  c_args: '-fno-semantic-interposition',
  include_directories: root,
  dependencies: [glib, io_dependencies],
)
