"""Labels drawn on images, as labelling tools export them: YOLO, COCO or Pascal VOC."""
