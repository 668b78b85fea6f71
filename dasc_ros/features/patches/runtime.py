"""Writes ONNX graphs and runs them. A model file holds only numbers, so no graph comes from outside."""

import importlib
import os
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from dasc_ros.errors import ModelError
from dasc_ros.records import Array
from dasc_ros.threads import free_threads

FUSED = "com.microsoft"  # the domain of ONNX Runtime's own operators
BYTE_PRODUCT = "DynamicQuantizeMatMul"  # of that domain: it rounds its rows to bytes as they come


def from_extra(module: str) -> Any:
    """One of the libraries that come with `dasc_ros[deep]`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ModelError(
            f"patches need the extra dasc_ros[deep]; install it as docs/install.md says ({error})"
        ) from error


class Graph:
    """Operators in order. Values are known by name; arrays among an operator's inputs become constants."""

    def __init__(self) -> None:
        self._onnx = from_extra("onnx")
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: Array) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(array), name))
        return name

    def program(self, inputs: Sequence[str], output: str) -> "Program":
        """Inputs and output are float32, of any shape."""
        has_byte_products = any(node.op_type == BYTE_PRODUCT for node in self._nodes)
        return Program(self.serialised(inputs, output), has_byte_products)

    def serialised(self, inputs: Sequence[str], output: str) -> bytes:
        helper = self._onnx.helper
        *given, result = (
            helper.make_tensor_value_info(name, self._onnx.TensorProto.FLOAT, None)
            for name in (*inputs, output)
        )
        graph = helper.make_graph(self._nodes, "dasc_ros", given, [result], self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString()


class Program:
    """A graph that runs on as many threads as the caller has free. It may be shared between threads."""

    def __init__(self, graph: bytes, has_byte_products: bool = False) -> None:
        self._runtime, self._graph = from_extra("onnxruntime"), graph
        self._has_byte_products = has_byte_products
        self._sessions: dict[tuple[int, int], Any] = {}
        self._lock = threading.Lock()

    def run(self, inputs: Mapping[str, Array]) -> Array:
        threads = free_threads()
        key = (os.getpid(), threads)  # a session's threads do not survive a fork
        with self._lock:
            if key not in self._sessions:
                self._sessions[key] = self._session(threads)
        return self._sessions[key].run(None, inputs)[0]

    def _session(self, threads: int) -> Any:
        options = self._runtime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it would keep a plan, and its memory, for each shape of frame
        options.add_session_config_entry("session.force_spinning_stop", "1")  # our kernels run next
        if self._has_byte_products and _byte_products_saturate():
            options.add_session_config_entry("session.x64quantprecision", "1")  # exact, but 2.7 times as slow
        return self._runtime.InferenceSession(self._graph, options, providers=["CPUExecutionProvider"])


@cache
def _byte_products_saturate() -> bool:
    """Without VNNI, x86 adds pairs of products in 16 bits, which the largest bytes overflow."""
    side, graph = 64, Graph()
    matrix, scales = np.full((side, side), 127, np.int8), np.ones(side, np.float32)
    output = graph.add(BYTE_PRODUCT, "rows", matrix, scales, domain=FUSED)
    sums = Program(graph.serialised(["rows"], output)).run({"rows": np.ones((side, side), np.float32)})
    return not np.allclose(sums, 127 * side, rtol=1e-3)


def product(left: Array, right: Array) -> Array:
    """`left @ right` for float32 matrices, without BLAS, whose idle threads would spin against ours."""
    if not left.size or not right.size:
        return left @ right
    turned = [not each.flags.c_contiguous for each in (left, right)]
    left, right = (
        each.T if is_turned else each for each, is_turned in zip((left, right), turned, strict=True)
    )
    return _multiplier(*turned).run({"left": left, "right": right})


@cache
def _multiplier(left_is_turned: bool, right_is_turned: bool) -> Program:
    graph = Graph()
    output = graph.add("Gemm", "left", "right", transA=int(left_is_turned), transB=int(right_is_turned))
    return graph.program(["left", "right"], output)
