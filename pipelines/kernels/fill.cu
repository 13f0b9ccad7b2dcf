// Sets every sample of an array with several channels to param0.
__global__ void fill(GrayView<const Input> in, GrayView<Output> out, Extras extras) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (!out.contains(x, y))
    return;
  for (int channel = 0; channel < channels; channel++)
    out(x, y)[channel] = extras.saturate(extras.param0);
}
