"""The node and the commands that talk to it: the only code that imports ROS."""
