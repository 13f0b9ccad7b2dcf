// The horizontal Sobel gradient. Ask for an array of s16 to keep its sign.
__device__ int pixel(const Context &c, int x, int y) {
  auto column = [&](int at) { return c.in(at, y - 1) + 2 * c.in(at, y) + c.in(at, y + 1); };
  return column(x + 1) - column(x - 1);
}
