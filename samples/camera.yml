%YAML:1.0
---
image_width: 320
image_height: 240
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [260.0, 0.0, 159.5, 0.0, 260.0, 119.5, 0.0, 0.0, 1.0]
distortion_coefficients: !!opencv-matrix
   rows: 1
   cols: 5
   dt: d
   data: [-0.32, 0.11, 0.001, -0.0005, 0.0]
