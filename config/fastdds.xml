<?xml version="1.0" encoding="UTF-8"?>
<!-- For every process that publishes images or clouds. The stock shared-memory segment is smaller than one frame,
     so best-effort frames are lost and reliable ones are late. UDP stays, for other hosts. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>hfd_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>hfd_udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="hfd_large_messages" is_default_profile="true">
    <rtps>
      <!-- A driver that restarts after a crash may be found only by the next announcement, which is 3 s away. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>250000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
      <userTransports>
        <transport_id>hfd_shared_memory</transport_id>
        <transport_id>hfd_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
