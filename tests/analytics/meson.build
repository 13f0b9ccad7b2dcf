# Each suite is NAME.c, with the GStreamer that it needs. With an older one it shows as skipped.
analytics_suites = {'detections': '>= 1.24', 'ioutracker': '>= 1.28'}
if gst_analytics.found()
  analytics_runner = executable('gray-analytics-tests', 'detections.c', 'ioutracker.c',
    link_whole: support, include_directories: root, dependencies: [test_dependencies, gst_analytics])
endif
foreach suite, version : analytics_suites
  if gst_analytics.found() and gst_analytics.version().version_compare(version)
    foreach target : targets
      if target[0] in ['baseline', 'cuda', 'simulator']
        test(suite, analytics_runner, args: [target[0], suite], suite: target[0],
          env: environments[target[0]], depends: target[1], timeout: 300)
      endif
    endforeach
  else
    test(suite, find_program('sh'), args: ['-c', 'exit 77'], suite: 'baseline')
  endif
endforeach
