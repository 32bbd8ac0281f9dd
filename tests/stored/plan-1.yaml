# A precision plan for Mopla.
version: 1
buffers:
  heat:
    range: [0, 120]
    absolute_tolerance: 0.01
    format: fixed16
    point: 8
  blurred: {range: [1, 1000], tolerance: 5e-4, format: fp16, scale: 0.25}
  matrix: fp32
