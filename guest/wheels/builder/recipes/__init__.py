"""How each package is built, in an order that has its dependencies first."""

from . import arrays, charts, images, xml

PURE = ["cycler", "fonttools", "packaging", "pyparsing", "tzdata", "python-dateutil"]
PACKAGES = {
    "numpy": arrays.numpy,
    "lxml": xml.lxml,
    "pillow": images.pillow,
    "pandas": arrays.pandas,
    "contourpy": charts.contourpy,
    "kiwisolver": charts.kiwisolver,
    "matplotlib": charts.matplotlib,
}
