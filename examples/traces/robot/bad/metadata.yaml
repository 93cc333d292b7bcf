rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 9980586000
  files:
  - duration:
      nanoseconds: 9980586000
    message_count: 596
    path: bad.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000002085000
  message_count: 596
  relative_file_paths:
  - bad.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1700000000002085000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 496
    topic_metadata:
      name: /imu/accel
      offered_qos_profiles: []
      serialization_format: cdr
      type: geometry_msgs/msg/Vector3Stamped
      type_description_hash: 
        RIHS01_d4829622288cbb443886e7ea94ea5671a3b1be6bab4ad04224432a65f7d7887a
  - message_count: 100
    topic_metadata:
      name: /pressure
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/FluidPressure
      type_description_hash: 
        RIHS01_22dfb2b145a0bd5a31a1ac3882a1b32148b51d9b2f3bab250290d66f3595bc32
  version: 9
