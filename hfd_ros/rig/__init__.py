"""What the nodes, the bag reader and `hfd doctor` all do with a rig's messages: pair, move and check. No ROS."""
