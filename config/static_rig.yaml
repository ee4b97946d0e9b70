# An example for params_file: a rig that stands still and has no tf. Every image yields depth.
/**/completion_node:
  ros__parameters:
    sync: camera
    assume_static: true
    # The LiDAR's pose in the camera's optical frame: here 10 cm above it, with x forward and z up.
    extrinsic: [0.0, -0.1, 0.0, 0.5, -0.5, 0.5, 0.5]
