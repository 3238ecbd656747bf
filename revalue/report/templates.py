"""Fill one of this folder's HTML templates."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def fill(template: str, /, **values: object) -> str:
    environment = Environment(loader=PackageLoader("revalue.report", "."), autoescape=True, undefined=StrictUndefined)
    return environment.get_template(template).render(values)
