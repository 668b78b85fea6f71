# Every parameter of dasc_node, at its default. Copy this file, and pass it as params_file:=FILE.
# All but the last three can be changed while the node runs, with `ros2 param set`.
/**:
  ros__parameters:
    # The model file that `dasc train` wrote.
    model: ""

    # Detections that score lower are dropped. Below 0, the model's own threshold applies.
    min_score: -1.0

    # Only these classes are reported, as in [mug, tea]. With none, all are.
    classes: ""

    # Larger frames are shrunk to the area of a 4:3 frame of this width; 0 is the model's own limit.
    # 640 makes an HD camera as quick as a VGA one, and loses its small objects.
    resolution: 0

    # Threads that work on a frame; 0 is one a core, at most 8.
    threads: 0

    # Most frames answered in a second; 0 is no limit. Leaves CPU time to the rest of the robot.
    max_rate: 0.0

    # raw; compressed, for the image topic plus /compressed; or auto, which prefers raw.
    image_transport: raw

    # raw; compressedDepth, for the depth topic plus /compressedDepth; or auto.
    depth_transport: raw

    # Most seconds between the stamps of an image and its depth.
    depth_tolerance: 0.05

    # raw images take K and D of camera_info, and rectified ones P. auto goes by the topic: image_rect*.
    image_geometry: auto

    # Refuse depth and camera_info whose frame_id is not the image's. false suits a driver that mislabels them.
    check_frame_ids: true

    # Publish a frame on /tf for each tracked object.
    publish_tf: false

    # auto follows each input's publishers; or reliable, or best_effort.
    input_reliability: auto

    # reliable serves both kinds of subscriber; best_effort suits a lossy link.
    output_reliability: reliable

    # QoS history depth of the per-frame outputs.
    output_queue: 10

    # false leaves the node unconfigured, for a lifecycle manager.
    autostart: true
