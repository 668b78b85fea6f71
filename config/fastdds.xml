<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's shared-memory segment is 512 KB by default, smaller than one raw VGA frame. This makes it
  16 MB, for a machine whose socket buffers cannot be raised. Set it for the camera and for the node:

    export FASTRTPS_DEFAULT_PROFILES_FILE=$(ros2 pkg prefix dasc_ros)/share/dasc_ros/config/fastdds.xml

  It adds no network transport, so ROS_LOCALHOST_ONLY and the discovery range still hold.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>

  <participant profile_name="large_frames" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
