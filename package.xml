<?xml version="1.0"?>
<package format="3">
  <name>hfd_ros</name>
  <version>0.3.0</version>
  <description>Dense metric depth and coloured point clouds from a camera and a LiDAR, in real time.</description>
  <maintainer email="maintainers@users.noreply.hfdros.example">Hfdros maintainers</maintainer>

  <!-- The code, and the "open" weights. -->
  <license file="LICENSE">Apache-2.0</license>
  <!-- The "lite" and the "default" weights. They inherit the terms of their data: non-commercial use only. -->
  <license>CC-BY-NC-SA-3.0</license>
  <license>CC-BY-NC-SA-4.0</license>

  <!-- The Python libraries come from pip (see setup.py): several have no rosdep key. -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2bag</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosbag2_interfaces</exec_depend>
  <exec_depend>rosbag2_storage_mcap</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>

  <test_depend>ament_cmake</test_depend>
  <test_depend>cv_bridge</test_depend>
  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>rosidl_default_generators</test_depend>
  <test_depend>sensor_msgs_py</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
