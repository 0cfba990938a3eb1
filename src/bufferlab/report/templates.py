"""Fills in the pages of this folder."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from bufferlab.report import flames


def page(name: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("bufferlab.report", "."), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template(f"{name}.html.j2").render(
        flame_library=flames.library, **values
    )
