from pathlib import Path

from setuptools import find_packages, setup

PIXELS = ["opencv-python-headless>=5.1", "pygame-ce>=2.5"]
ATARI, MINATAR, MINIGRID = ["ale-py>=0.12", *PIXELS], ["minatar>=1.0.15"], ["minigrid>=3.4"]
RAY, SLURM, SB3 = ["ray>=2.61"], ["submitit>=1.5"], ["stable-baselines3>=2.9"]
CHECKS = ["hypothesis", "mypy", "pytest", "pytest-xdist", "ruff", "scikit-learn"]

setup(
    name="deepcurio",
    version="0.5.0.dev0",
    description="Computational curiosity in PyTorch, many seeds at once",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.14",  # Ray and ale-py have no build for 3.15 yet.
    # envs/ is installed under another name, because so many projects have an `envs` of their own.
    packages=[*find_packages(include=["deepcurio*"]), "deepcurio.configs", "deepcurio_envs"],
    package_dir={"deepcurio": "deepcurio", "deepcurio.configs": "configs", "deepcurio_envs": "envs"},
    package_data={"deepcurio.configs": ["**/*.yaml"], "deepcurio.analysis": ["*.jinja"]},
    install_requires=[
        "torch>=2.11",  # A GPU's driver may rule out the latest.
        "anyascii>=0.3",
        "array-api-compat>=1.16",
        "cloudpickle>=3.1",
        "filelock>=4.7",
        "gymnasium>=1.4",
        "jinja2>=3.1",
        "loky>=3.7",
        "matplotlib>=3.11",
        "numpy>=2.6",
        "pandas>=3.1",
        "pillow>=13.1",
        "psutil>=7.2",
        "pydantic>=2.14",
        "pylatexenc>=2.11",
        "ruamel.yaml>=0.19",
        "scipy>=1.18",
        "tensorboard>=2.22",
        "tqdm>=4.70",
    ],
    extras_require={
        "atari": ATARI,
        "box2d": ["gymnasium[box2d]"],
        "minatar": MINATAR,
        "minigrid": MINIGRID,
        "pixels": PIXELS,
        "ray": RAY,
        "sb3": SB3,
        "slurm": SLURM,
        "dev": [*CHECKS, *ATARI, *MINATAR, *MINIGRID, *RAY, *SB3, *SLURM],
    },
    entry_points={"console_scripts": ["deepcurio = deepcurio.cli:main"]},
)
