"""The lifecycle node: configuring loads the model, activating starts to answer the camera."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_srvs.srv import Trigger

from dasc_ros.errors import DascError
from dasc_ros.recognizer import Recognizer
from dasc_ros.ros.diagnostics import Diagnostics, Health
from dasc_ros.ros.loading import load
from dasc_ros.ros.memory import return_free_memory
from dasc_ros.ros.parameters import declare
from dasc_ros.ros.pipeline import Pipeline, Setup
from dasc_ros.ros.publishers import Outputs
from dasc_ros.ros.session import POLL_SECONDS, every
from dasc_ros.ros.worker import describe
from dasc_ros.threads import set_threads


def _transition(step: Callable[["DascNode"], None]) -> Callable[["DascNode", Any], Any]:
    """Makes `step` a lifecycle callback that says why it fails, which rclpy does not."""

    @wraps(step)
    def callback(node: "DascNode", _state: Any) -> Any:
        try:
            step(node)
        except Exception as error:
            node.get_logger().error(describe(error))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    return callback


class DascNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("dasc")
        self._recognizer: Recognizer | None = None
        self._outputs: Outputs | None = None
        self._pipeline: Pipeline | None = None
        self.parameters = declare(self)  # may raise, and rclpy then calls destroy_node
        self._diagnostics = Diagnostics(self)
        self.add_on_set_parameters_callback(self._on_parameters)
        for name, serve in (("~/reload", self._reload), ("~/detect", self._detect)):
            # A group of its own, so that frames keep arriving while the reply is awaited.
            self.create_service(Trigger, name, serve, callback_group=MutuallyExclusiveCallbackGroup())
        every(POLL_SECONDS, self, self._follow_publishers)
        every(1.0, self, self._report)
        every(5.0, self, return_free_memory)

    def start(self) -> bool:
        steps = (self.trigger_configure, self.trigger_activate)
        return all(step() == TransitionCallbackReturn.SUCCESS for step in steps)

    @_transition
    def on_configure(self) -> None:
        set_threads(self.parameters.threads)
        recognizer = self._load(self.parameters.model_path)
        self.parameters.check_classes(recognizer.model.classes)
        self._recognizer = recognizer
        self._outputs = Outputs(self, self.parameters)
        self._apply()

    @_transition
    def on_activate(self) -> None:
        assert self._recognizer and self._outputs
        self._pipeline = Pipeline(self, self._outputs, Setup(self._recognizer, self.parameters))
        classes = len(self._recognizer.model.classes)
        self.get_logger().info(f"ready: looking for {classes} classes on {self._pipeline.camera.topic}")

    @_transition
    def on_deactivate(self) -> None:
        self._stop()

    @_transition
    def on_cleanup(self) -> None:
        self._release()

    @_transition
    def on_shutdown(self) -> None:
        self._release()

    def destroy_node(self) -> None:
        self._stop()
        super().destroy_node()

    def _stop(self) -> None:
        if self._pipeline:
            self._pipeline.close()
        self._pipeline = None

    def _release(self) -> None:
        self._stop()
        if self._outputs:
            self._outputs.close()
        self._outputs = self._recognizer = None

    def _load(self, path: Path) -> Recognizer:
        notice = "compiling for this CPU, which is done once and can take a minute"
        return load(path, lambda: self.get_logger().info(notice))

    def _apply(self) -> None:
        """Announce the model and the parameters, and use them from the next frame on."""
        if not (self._recognizer and self._outputs):
            return
        setup = Setup(self._recognizer, self.parameters)
        self._outputs.announce(setup.recognizer.model, self.parameters, setup.min_score)
        if self._pipeline:
            self._pipeline.setup = setup

    def _on_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        ours = {change.name: change.value for change in changes if change.name in vars(self.parameters)}
        try:
            parameters, recognizer = replace(self.parameters, **ours), self._recognizer
            if recognizer and "model" in ours:
                recognizer = self._load(parameters.model_path)
            if recognizer and ours.keys() & {"model", "classes"}:
                parameters.check_classes(recognizer.model.classes)
        except DascError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.parameters, self._recognizer = parameters, recognizer
        self._apply()
        return SetParametersResult(successful=True)

    async def _reload(self, _request: Trigger.Request, _response: Trigger.Response) -> Trigger.Response:
        old = self._recognizer
        if not old:
            return Trigger.Response(success=False, message="the node is not configured")
        path = self.parameters.model_path
        try:
            new = await self._in_background(lambda: self._load(path))
            self.parameters.check_classes(new.model.classes)
        except Exception as error:
            message = f"{describe(error)}; the old model keeps serving"
            self.get_logger().error(message)
            return Trigger.Response(success=False, message=message)
        if self._recognizer is not old:
            return Trigger.Response(success=False, message="the node was reconfigured meanwhile")
        self._recognizer = new
        self._apply()
        message = f"serving {path}, revision {new.model.revision}, with {len(new.model.classes)} classes"
        self.get_logger().info(message)
        return Trigger.Response(success=True, message=message)

    async def _detect(self, _request: Trigger.Request, _response: Trigger.Response) -> Trigger.Response:
        if not self._pipeline:
            return Trigger.Response(success=False, message="the node is not active")
        try:
            return Trigger.Response(success=True, message=await self._in_background(self._pipeline.detect))
        except Exception as error:
            return Trigger.Response(success=False, message=describe(error))

    def _in_background(self, work: Callable[[], Any]) -> Future:
        future = Future(executor=self.executor)

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future

    def _follow_publishers(self) -> None:
        if self._pipeline:
            self._pipeline.follow_publishers()

    def _report(self) -> None:
        if self._pipeline:
            self._diagnostics.report(self._pipeline.health())
        else:
            step = "activate" if self._recognizer else "configure"
            command = f"ros2 lifecycle set {self.get_fully_qualified_name()} {step}"
            self._diagnostics.report(Health(problems={"state": f"not active; next step: {command}"}))
