"""The `opencl` back end: the same expressions as OpenCL C 1.2, run with PyOpenCL."""
