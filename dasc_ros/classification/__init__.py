"""Names a whole image: by dictionary response, by reconstruction error, or by an SVM on pooled codes."""

from dasc_ros.classification.classifier import Classifier, ImageClassifier
from dasc_ros.classification.described import Described
from dasc_ros.classification.learner import learn_classifier
from dasc_ros.classification.validation import cross_validated

__all__ = ["Classifier", "Described", "ImageClassifier", "cross_validated", "learn_classifier"]
