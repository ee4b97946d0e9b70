"""ROS messages to and from arrays, without rclpy."""
