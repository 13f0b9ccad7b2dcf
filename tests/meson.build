test_dependencies = [glib, gstreamer, gst_check, dependency('gmodule-no-export-2.0')]
foreach name : ['app', 'controller']
  test_dependencies += dependency('gstreamer-@0@-1.0'.format(name))
endforeach

# Each suite is elements/NAME.c. The first list runs on every instruction set as well.
pixel_suites = [
  'align', 'background', 'blobs', 'convolve', 'filter', 'flood', 'levels', 'mask', 'math', 'morph', 'resize', 'smooth',
  'crop', 'warp',
  'measures', 'spots', 'stats', 'temporal', 'threshold',
]
pixel_suites += ['equalize']
other_suites = [
  'buffers', 'chains', 'depth', 'devices', 'fields', 'files', 'flatfield', 'joining', 'kept', 'metas',
  'negotiation', 'pair', 'pipelines', 'settings', 'sizes', 'skipping', 'stops', 'survival', 'yuv',
]
pixel_suites += ['color']
other_suites += ['gate']
pixel_suites += ['defects', 'unpack']
simulator_suites = ['faults']

heavy_suites = ['large'] # they need 8 GiB, so only the setup called heavy runs them

support = static_library('support',
  'support/allocations.c', 'support/canvas.c', 'support/direct.c', 'support/image.c',
  'support/locks.c', 'support/main.c', 'support/rig.c',
  include_directories: root, dependencies: test_dependencies)
suite_sources = []
foreach name : pixel_suites + other_suites + simulator_suites + heavy_suites
  suite_sources += 'elements' / name + '.c'
endforeach
runner = executable('gray-tests', suite_sources, export_dynamic: true,
  link_whole: support, include_directories: root, dependencies: test_dependencies)

# Each entry: a target, its plugin and its suites.
targets = [
  ['baseline', plugin, pixel_suites + other_suites],
  ['cuda', plugin, pixel_suites + other_suites],
]
if host_machine.cpu_family() == 'x86_64'
  targets += [['avx2', plugin, pixel_suites], ['avx512', plugin, pixel_suites]]
endif
loaded_by_tests = []
if nvcc.found()
  subdir('simulator')
  nvrtc = cc.find_library('nvrtc', dirs: cuda_library_dirs)
  loaded_by_tests += shared_library('other_nvrtc', 'support/other_nvrtc.c',
    dependencies: [nvrtc, cuda_headers, cc.find_library('dl')])
  targets += [['simulator', simulated_plugin, pixel_suites + other_suites + simulator_suites]]
endif

environments = {}
foreach target : targets
  environments += {target[0]: {
    'GRAY_PLUGIN': target[1].full_path(),
    'GST_PLUGIN_PATH': '',
    'GST_REGISTRY': meson.current_build_dir() / 'others.registry',
    'GRAY_SOURCE': meson.project_source_root(),
  }}
  foreach suite : target[2]
    groups = [target[0]] + (target[0] == 'simulator' and suite in pixel_suites ? ['kernels'] : [])
    test(suite, runner, args: [target[0], suite], suite: groups, env: environments[target[0]],
      depends: [target[1], loaded_by_tests], timeout: 900)
  endforeach
endforeach

results_application = executable('gray-api-results', 'api/results.c', export_dynamic: true,
  link_whole: support, include_directories: root, dependencies: [test_dependencies, api])
foreach target : targets
  if not target[0].startswith('avx')
    test('results', results_application, args: [target[0], 'results'], suite: target[0],
      env: environments[target[0]], depends: target[1], timeout: 300)
  endif
endforeach

subdir('analytics')
subdir('library')
subdir('programs')

long_filters = executable('gray-long-filters', 'kernels/long_filters.c', link_whole: support,
  link_with: [cpu, ops], include_directories: root, dependencies: test_dependencies)
test('long_filters', long_filters, args: ['baseline', 'long_filters'], suite: 'heavy',
  env: environments['baseline'], depends: plugin, timeout: 300)

foreach target : ['baseline', 'cuda']
  test('many-chains-' + target, runner, args: [target, 'chains'], suite: 'heavy',
    env: environments[target] + {'GRAY_TEST_EFFORT': '25'}, depends: plugin, timeout: 1800)
  test('large-' + target, runner, args: [target, heavy_suites], suite: 'heavy', env: environments[target],
    depends: plugin, timeout: 900, is_parallel: false)
endforeach

if nvcc.found()
  two_textures = custom_target(input: 'kernels/two_textures.cu', output: 'two_textures.o',
    depfile: 'two_textures.d', command: nvcc_command)
  kernel_runner = executable('gray-kernel-tests', 'kernels/textures.c', two_textures,
    link_whole: support, link_with: [cuda, ops], include_directories: root,
    dependencies: test_dependencies)
  test('textures', kernel_runner, args: ['cuda', 'textures'], suite: 'cuda',
    env: environments['cuda'], depends: plugin)

  # Below the elements. Each suite is kernels/NAME.c.
  foreach target, backend : {
    'cuda': declare_dependency(link_with: [cuda, ops]), 'simulator': simulated_backend}
    runtime_suites = ['jobs', 'graphs', 'recovery', 'replays', 'transfers', 'waits'] + (target == 'simulator' ? ['strictness'] : [])
    runtime_sources = ['kernels/fixture.c']
    foreach suite : runtime_suites
      runtime_sources += 'kernels' / suite + '.c'
    endforeach
    runtime_runner = executable('gray-runtime-tests-' + target, runtime_sources, link_whole: support,
      include_directories: root, dependencies: [test_dependencies, cuda_headers, backend])
    foreach suite : runtime_suites
      test(suite, runtime_runner, args: [target, suite], suite: target, env: environments[target],
        depends: target == 'cuda' ? plugin : simulated_plugin, timeout: 300)
    endforeach
  endforeach

  # An application has its own CUDA runtime.
  foreach target, runtime : {'cuda': cudart, 'simulator': declare_dependency(link_with: simulated_plugin)}
    application = executable('gray-api-tests-' + target, 'api/frames.c', 'api/registered.c',
      target == 'cuda' ? 'api/soak.c' : [], export_dynamic: true, link_whole: support,
      include_directories: root, dependencies: [test_dependencies, api, cuda_headers, runtime])
    test('api', application, args: [target, 'frames'], suite: target, env: environments[target],
      depends: target == 'cuda' ? plugin : simulated_plugin)
    test('registered', application, args: [target, 'registered'], suite: target, env: environments[target],
      depends: target == 'cuda' ? plugin : simulated_plugin, timeout: 300)
    if target == 'cuda'
      test('soak', application, args: [target, 'soak'], suite: 'heavy', env: environments[target],
        depends: plugin, timeout: 900, is_parallel: false)
    endif
  endforeach
endif

# What the Python checks and benchmarks load.
bridge = shared_library('bridge', 'bridge/element.c', link_with: library,
  include_directories: root, dependencies: test_dependencies)
subdir('bridge')

python = find_program('/usr/bin/python3', 'python3') # the system's has the system's packages
script_environment = {
  'GST_PLUGIN_PATH': import('fs').parent(plugin.full_path()),
  'GST_REGISTRY': meson.current_build_dir() / 'scripts.registry',
  'PYTHONPATH': meson.current_source_dir(),
  'GRAY_SOURCE': meson.project_source_root(),
  'GRAY_BUILD': meson.project_build_root(),
}
foreach target : ['baseline', 'cuda']
  backend = target == 'cuda' ? 'cuda' : 'cpu'
  foreach script : ['calibration', 'conformance', 'drift', 'examples', 'nuclei', 'regionprops', 'stats_conformance', 'temporal_conformance', 'tracking', 'warping']
    test(script, python, args: [files(script + '.py'), '--backend', backend], suite: [target, 'python'],
      env: script_environment, depends: [plugin, bridge, example_programs], timeout: 900)
  endforeach
endforeach

# Those have the best instruction set. Only there do the ball and the paraboloid meet a reference.
foreach target : host_machine.cpu_family() == 'x86_64' ? ['baseline', 'avx2'] : []
  test('imagej', python, suite: [target, 'python'],
    args: [files('conformance.py'), '--backend', 'cpu', '--only', 'imagej', '--rounds', '2'],
    env: script_environment + {'GST_GRAY_INSTRUCTIONS': target}, depends: [plugin, bridge], timeout: 900)
endforeach

# The readers of io/, called directly.
readers = shared_library('readers', io_sources, link_with: library, include_directories: root,
  dependencies: [glib, io_dependencies])
test('readers', python, args: files('readers.py'), suite: 'python', env: script_environment,
  depends: [plugin, bridge, readers], timeout: 300)

test('playback', python, args: files('playback.py'), suite: 'python', env: script_environment,
  depends: [plugin, bridge], timeout: 300)
test('recording', python, args: [files('recording.py'), 'Recording'], suite: 'python',
  env: script_environment, depends: [plugin, bridge], timeout: 300)
test('long-recording', python, args: [files('recording.py'), 'LongRecording'], suite: 'heavy',
  env: script_environment, depends: [plugin, bridge], timeout: 900, is_parallel: false)

test('manual', python, args: files('manual.py'), suite: 'python', env: script_environment, depends: plugin)
if nvcc.found()
  test('doubles', python, args: [files('doubles.py'), library], suite: 'python', timeout: 900)
endif

# QEMU aborts when a forked child starts threads.
unemulated = meson.is_cross_build() ? ['-s', '/workers/a_forked_child_works_and_exits'] : []
foreach name : ['endless', 'morph', 'results', 'workers']
  test(name, executable('gray-core-' + name, 'core' / name + '.c', link_with: [cpu, ops],
    include_directories: root, dependencies: glib), args: unemulated, suite: 'core', timeout: 300)
endforeach

objdump = find_program('objdump', required: false)
if objdump.found() and avx2_variants.length() > 0 and get_option('b_sanitize') == 'none' and not get_option('b_lto')
  test('instructions', python, args: [files('instructions.py'), objdump.full_path(), avx2_variants], suite: 'avx2')
endif

add_test_setup('usual', is_default: true, exclude_suites: 'heavy')
add_test_setup('heavy')
add_test_setup('sanitizers', exclude_suites: ['heavy', 'python'], timeout_multiplier: 3, env: {
  'ASAN_OPTIONS': 'detect_stack_use_after_return=0', # the simulator switches stacks
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
  'TSAN_OPTIONS': 'halt_on_error=1:ignore_noninstrumented_modules=1',
  'G_SLICE': 'always-malloc',
})
# gst-check fails a run for the tracer's warning at exit.
add_test_setup('leaks', exclude_suites: ['heavy', 'python', 'kernels', 'avx2', 'avx512'],
  env: {'GST_TRACERS': 'leaks'})
