# For planned.c. An entry takes the place of what the program declares.
version: 1
buffers:
  heat:
    range: [0, 120]
    format: fixed16
    point: 8
  image: fp16
  blurred: {tolerance: 5e-4}
  A: fp16
