// Bilinear resizing to whatever size the caps give, sampling at pixel centres.
struct Tap {
  int first;
  double weight; // of the next pixel
};

__device__ Tap locate(int position, int from, int to) {
  double source = (position + 0.5) * from / to - 0.5;
  return {(int)floor(source), source - floor(source)};
}

__global__ void resize(GrayView<const Input> in, GrayView<Output> out, Extras extras) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (!out.contains(x, y))
    return;
  Tap across = locate(x, in.width, out.width), down = locate(y, in.height, out.height);
  auto row = [&](int at) {
    return in.clamped(across.first, at) * (1 - across.weight) +
           in.clamped(across.first + 1, at) * across.weight;
  };
  out(x, y) =
      extras.saturate(row(down.first) * (1 - down.weight) + row(down.first + 1) * down.weight);
}
