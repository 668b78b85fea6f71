<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's shared-memory segment is 512 KB by default, smaller than one raw VGA frame, so a
  best-effort camera loses most frames. This makes it 16 MB. Set it for the camera and for the node:

    export FASTRTPS_DEFAULT_PROFILES_FILE=$(ros2 pkg prefix dasc_ros)/share/dasc_ros/config/fastdds.xml
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>

  <participant profile_name="large_frames" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
