"""Hands settings.ini, the one source of metadata, to setuptools."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import find_packages, setup

parser = ConfigParser()
parser.read("settings.ini", encoding="utf-8")
settings = parser["DEFAULT"]

setup(
    name=settings["lib_name"],
    **{key: settings[key] for key in ("version", "description", "keywords", "author", "license")},
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=f">={settings['min_python']}",
    packages=find_packages(include=["nmf_nb*"]),
    package_data={"nmf_nb": ["py.typed"]},
    install_requires=settings["requirements"].split(),
    extras_require={
        extra: settings[f"{extra}_requirements"].split()
        for extra in ("dask", "lab", "dev", "bench")
    },
)
