from pathlib import Path

from setuptools import find_packages, setup


def files_in(folder, pattern="*.*"):
    return sorted(str(path) for path in Path(folder).glob(pattern))


def requirements():
    lines = Path(__file__).resolve().with_name("requirements.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


setup(
    name="dasc_ros",
    version="0.2.0",
    description="Recognises objects from a few dozen views each, by sparse coding of corner features.",
    maintainer="Dascros maintainers",
    maintainer_email="maintainers@users.noreply.dascros.example",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["dasc_ros", "dasc_ros.*"]),
    package_data={"": ["*.html", "*.css", "*.json", "*.npz", "py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/dasc_ros"]),
        ("share/dasc_ros", ["package.xml", "requirements.txt"]),
        ("share/dasc_ros/launch", files_in("launch", "*.launch.py")),
        ("share/dasc_ros/config", files_in("config")),
    ],
    install_requires=[
        *requirements(),
        # A robot has the rest from apt: see package.xml.
        "numpy>=1.21",
        "opencv-python-headless>=4.5",
        "pillow",
        "pyyaml",
        "scikit-learn",
        "scipy",
        "tqdm",
    ],
    extras_require={
        "test": ["hypothesis", "matplotlib", "pycocotools", "pytest>=7"],
        "deep": ["huggingface_hub", "onnx>=1.14", "onnxruntime>=1.17", "safetensors"],
        "lint": ["mypy", "ruff", "types-PyYAML", "types-tqdm"],
        "benchmarks": ["scikit-learn>=1.10", "spams-bin"],  # SPAMS is GPL: only the benchmarks may import it
    },
    entry_points={
        "console_scripts": ["dasc = dasc_ros.cli.main:main", "dasc_node = dasc_ros.ros.main:main"],
    },
)
