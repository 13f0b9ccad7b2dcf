/* This ruins CUDA for its process, so it is a suite of its own. */
#include "tests/support/rig.h"

TEST(a_kernel_that_faults_fails_the_pipeline) {
  assert_refused("graycustom source=\"__global__ void k(GrayView<const Input> in, GrayView<Output> "
                 "out) { out(0, 2000000000) = 1; }\"",
                 "If your kernel faulted");
}
