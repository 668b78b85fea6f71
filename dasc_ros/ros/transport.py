"""Lets large frames through Fast DDS, whatever the camera's settings.

On one machine, a camera writes frames to shared memory of 512 KB, where a raw frame's end overwrites its
start. A reader cannot enlarge that. It can ask for UDP instead, as the socket's buffer is its own.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_OTHER_VARIABLES = ("FASTDDS_BUILTIN_TRANSPORTS", "ROS_DISCOVERY_SERVER")
_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_LEAST_BYTES = 2**20  # a socket that holds no whole VGA frame gains little over shared memory
_ENOUGH_BYTES = 2**24
_LOOPBACK_ONLY = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor><transport_id>memory</transport_id><type>SHM</type></transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id><type>UDPv4</type>
      <receiveBufferSize>{buffer}</receiveBufferSize>{interfaces}
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="dasc" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
      <userTransports><transport_id>memory</transport_id><transport_id>udp</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>"""


@contextmanager
def room_for_frames() -> Iterator[None]:
    """Start ROS within it. A user's own settings for Fast DDS are left alone."""
    with ExitStack() as stack:
        if socket_buffer_limit() >= _LEAST_BYTES and not _is_configured():
            with suppress(OSError):  # no temporary folder can be written
                file = stack.enter_context(NamedTemporaryFile("w", prefix="dasc_fastdds_", suffix=".xml"))
                print(_profile(), file=file, flush=True)
                os.environ.update(dict.fromkeys(_PROFILE_VARIABLES, file.name))
        yield


def remedy_for_loss() -> str:
    others = "make the camera reliable, or compress its frames"
    if socket_buffer_limit() < _ENOUGH_BYTES:
        return f"run `sudo sysctl net.core.rmem_max={_ENOUGH_BYTES}` and start the node again; or {others}"
    return others


def socket_buffer_limit() -> int:
    with suppress(OSError):  # a container may hide it
        return int(Path("/proc/sys/net/core/rmem_max").read_text())
    return 0


def _profile() -> str:
    # ROS only adds a transport to ours. A discovery range holds for both, but this restriction would not.
    interfaces = _LOOPBACK_ONLY if os.environ.get("ROS_LOCALHOST_ONLY") == "1" else ""
    return _PROFILE.format(buffer=min(socket_buffer_limit(), _ENOUGH_BYTES), interfaces=interfaces)


def _is_configured() -> bool:
    by_variable = any(os.environ.get(name) for name in (*_PROFILE_VARIABLES, *_OTHER_VARIABLES))
    return by_variable or any(Path(name).exists() for name in _FILES)
