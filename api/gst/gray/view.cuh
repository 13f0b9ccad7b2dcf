/* A typed view of pitched memory. The pitch is in bytes, as CUDA gives it, and only this type does
 * arithmetic with it. It includes nothing, so that nvcc and NVRTC can both compile it. */
#pragma once

template <typename T> struct GrayView {
  T *data;
  unsigned long long pitch; /* bytes from one row to the next */
  int width, height;        /* in elements of T */

  __host__ __device__ T *row(int y) const { return (T *)((char *)data + y * (long long)pitch); }

  __host__ __device__ T &operator()(int x, int y) const { return row(y)[x]; }

  __host__ __device__ bool contains(int x, int y) const {
    return (unsigned)x < (unsigned)width && (unsigned)y < (unsigned)height;
  }

  /* The element nearest to (x, y), which may lie outside. */
  __host__ __device__ T &clamped(int x, int y) const {
    return row(y < 0 ? 0 : y < height ? y : height - 1)[x < 0 ? 0 : x < width ? x : width - 1];
  }

  /* The same rows as elements of another type. A last, partial element is included. */
  template <typename U> __host__ __device__ GrayView<U> as() const {
    return {(U *)data, pitch, (int)((width * sizeof(T) + sizeof(U) - 1) / sizeof(U)), height};
  }
};
