# A thin, near and strict cloud as obstacles for Nav2. Give this file to completion.launch.py as params_file, and
# merge the second part into your Nav2 parameters.
/**/completion_node:
  ros__parameters:
    min_confidence: 0.9
    cloud_stride: 4
    cloud_max_depth_m: 10.0

local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [dense_depth_layer, inflation_layer]
      dense_depth_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: dense_depth
        dense_depth:
          topic: /hfd/points
          data_type: PointCloud2
          marking: true
          clearing: true
          min_obstacle_height: 0.2  # in the costmap's frame; above the ground and the depth's error
          max_obstacle_height: 2.0
          obstacle_max_range: 8.0
          raytrace_max_range: 10.0
          expected_update_rate: 0.5  # seconds; the costmap goes stale if the depth stops
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
