// The squared difference from a patch that is tiled over the frame. Ask for an array of f32.
__device__ float pixel(const Context &c, int x, int y) {
  float difference = c.in(x, y) - c.image(x % c.image.width, y % c.image.height);
  return difference * difference;
}
