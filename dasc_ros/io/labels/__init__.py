"""Labels drawn on images, as labelling tools export them: YOLO, COCO, Pascal VOC or labelme."""
